//! Writing, instances, and the brackets around a group's work.

use std::time::SystemTime;

use trunkline_dds::types::{DynamicData, Encoding};
use trunkline_dds::{Action, DataWriter, Dynamic, InstanceHandle, Publisher, WriteOptions};

use crate::arguments::{Out, duration};
use crate::failure::{Code, Outcome, bad, call};
use crate::handles::{Entry, Handle, get};
use crate::objects::{Begun, Object};
use crate::values::{Layout, Members, Place, Value};

const NOW: i64 = i64::MIN;

impl Entry {
    pub fn writer(&self) -> Outcome<(&DataWriter<Dynamic>, &'static Layout)> {
        if let Object::Writer(writer, layout) = &self.object {
            Ok((writer, layout))
        } else {
            Err(self.is_not("a writer"))
        }
    }

    fn publisher(&self) -> Outcome<&Publisher> {
        match &self.object {
            Object::Publisher(publisher) => Ok(publisher),
            Object::Writer(writer, _) => Ok(writer.publisher()),
            _ => Err(self.is_not("a publisher")),
        }
    }

    pub fn subscriber(&self) -> Outcome<&trunkline_dds::Subscriber> {
        match &self.object {
            Object::Subscriber(subscriber) | Object::Reader(_, _, subscriber) => Ok(subscriber),
            _ => Err(self.is_not("a subscriber")),
        }
    }
}

pub fn options(action: i32, timestamp: i64) -> Outcome<(Action, WriteOptions)> {
    let action = match action {
        0 => Action::Write,
        1 => Action::Dispose,
        2 => Action::Unregister,
        _ => return Err(bad(format_args!("{action} is not TL_WRITE, TL_DISPOSE or TL_UNREGISTER"))),
    };
    let options = WriteOptions::default().action(action);
    match timestamp {
        NOW => Ok((action, options)),
        ..0 | i64::MAX => Err(bad(format_args!("{timestamp} is not a time since 1970, or TL_NOW"))),
        _ => Ok((action, options.timestamp(SystemTime::UNIX_EPOCH + duration(timestamp)?))),
    }
}

pub fn write(writer: Handle, action: i32, value: Value, timestamp: i64) -> Outcome {
    let (entry, (action, options)) = (get(writer)?, options(action, timestamp)?);
    let (writer, layout) = entry.writer()?;
    let members = if action == Action::Write { Members::All } else { Members::Key };
    writer.write_serialized(options, |out| Ok(layout.encode(value, members, writer.encoding(), out)?))?;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn tl_write_at(writer: Handle, action: i32, value: Value, timestamp: i64) -> Code {
    call(|| write(writer, action, value, timestamp))
}

#[unsafe(no_mangle)]
extern "C" fn tl_write(writer: Handle, value: Value) -> Code {
    tl_write_at(writer, 0, value, NOW)
}

#[unsafe(no_mangle)]
extern "C" fn tl_dispose(writer: Handle, key: Value) -> Code {
    tl_write_at(writer, 1, key, NOW)
}

#[unsafe(no_mangle)]
extern "C" fn tl_unregister_instance(writer: Handle, key: Value) -> Code {
    tl_write_at(writer, 2, key, NOW)
}

#[unsafe(no_mangle)]
extern "C" fn tl_end_instance(writer: Handle, action: i32, instance: u64, timestamp: i64) -> Code {
    call(|| {
        let (entry, (action, options)) = (get(writer)?, options(action, timestamp)?);
        if action == Action::Write {
            return Err(bad("an instance ends by TL_DISPOSE or TL_UNREGISTER"));
        }
        let (writer, _) = entry.writer()?;
        writer.write_with(&writer.key_value(InstanceHandle::from_number(instance))?, options)?;
        Ok(())
    })
}

fn key_of(layout: &Layout, key: Value) -> Outcome<Dynamic> {
    let mut payload = Vec::new();
    layout.encode(key, Members::Key, Encoding::Xcdr2, &mut payload)?;
    Ok(Dynamic(DynamicData::from_payload(&layout.codec, &payload)?))
}

#[unsafe(no_mangle)]
extern "C" fn tl_register_instance(writer: Handle, key: Value, out: Out<'_, u64>) -> Code {
    call(|| {
        let entry = get(writer)?;
        let (writer, layout) = entry.writer()?;
        out.fill(0, || Ok(writer.register(&key_of(layout, key)?)?.to_number()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_lookup_instance(endpoint: Handle, key: Value, out: Out<'_, u64>) -> Code {
    let find = |entry: &Entry| {
        let found = match &entry.object {
            Object::Writer(writer, layout) => writer.lookup(&key_of(layout, key)?)?,
            Object::Reader(reader, layout, _) => reader.lookup(&key_of(layout, key)?)?,
            _ => return Err(entry.is_not("a writer or a reader")),
        };
        found.map(InstanceHandle::to_number).ok_or_else(|| Code::NoData.because("no instance has that key"))
    };
    call(|| out.fill(0, || find(&*get(endpoint)?)))
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_key_value(endpoint: Handle, instance: u64, value: Place) -> Code {
    call(|| {
        let (entry, instance) = (get(endpoint)?, InstanceHandle::from_number(instance));
        match &entry.object {
            Object::Writer(writer, layout) => layout.decode(writer.key_value(instance)?.payload(), value),
            Object::Reader(reader, layout, _) => layout.decode(reader.key_value(instance)?.payload(), value),
            _ => Err(entry.is_not("a writer or a reader")),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_flush(writer: Handle) -> Code {
    call(|| get(writer)?.writer().map(|(writer, _)| writer.flush()))
}

#[unsafe(no_mangle)]
extern "C" fn tl_wait_for_acknowledgments(entity: Handle, timeout: i64) -> Code {
    call(|| {
        let entry = get(entity)?;
        match &entry.object {
            Object::Writer(writer, _) => entry.wait(timeout, writer.wait_for_acknowledgments_async())??,
            Object::Publisher(publisher) => entry.wait(timeout, publisher.wait_for_acknowledgments_async())?,
            _ => return Err(entry.is_not("a writer or a publisher")),
        }
        Ok(())
    })
}

fn end<T>(group: Handle, what: &str, guards: impl FnOnce(&mut Begun) -> &mut Vec<T>) -> Code {
    call(|| {
        let guard = guards(&mut get(group)?.begun.lock()).pop();
        guard.map(drop).ok_or_else(|| Code::PreconditionNotMet.because(format_args!("it has begun no {what}")))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_begin_coherent_changes(publisher: Handle) -> Code {
    call(|| {
        let entry = get(publisher)?;
        let set = entry.publisher()?.begin_coherent_changes()?;
        entry.begun.lock().sets.push(set);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_end_coherent_changes(publisher: Handle) -> Code {
    end(publisher, "coherent set", |begun| &mut begun.sets)
}

#[unsafe(no_mangle)]
extern "C" fn tl_suspend_publications(publisher: Handle) -> Code {
    call(|| {
        let entry = get(publisher)?;
        entry.publisher().map(|publisher| entry.begun.lock().suspensions.push(publisher.suspend_publications()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_resume_publications(publisher: Handle) -> Code {
    end(publisher, "suspension", |begun| &mut begun.suspensions)
}

#[unsafe(no_mangle)]
extern "C" fn tl_begin_access(subscriber: Handle) -> Code {
    call(|| {
        let entry = get(subscriber)?;
        entry.subscriber().map(|subscriber| entry.begun.lock().accesses.push(subscriber.begin_access()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_end_access(subscriber: Handle) -> Code {
    end(subscriber, "access", |begun| &mut begun.accesses)
}
