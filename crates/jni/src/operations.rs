//! What each request does.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use trunkline_client::discovery::Directory;
use trunkline_client::{
    Browser, Confirmation, Connection, Destination, ErrorKind, Mode, Producer, Session, Source, Temporary,
};

use crate::failure::{Failure, Result};
use crate::handles::{self, Handle, Object, get};
use crate::messages;
use crate::receiving::{self, Receiver};
use crate::waiting::{wait, wait_for};
use crate::watching::{OneWay, Trouble, Watcher};
use crate::wire::{Reader, Writer};

/// As in `Request.java`.
const VERSION: u8 = 1;

/// How a send's outcome is learnt. That of any other is learnt by closing the handle that it gives.
const AWAITED: u8 = b'A';
const ONE_WAY: u8 = b'O';

type Operation = fn(Handle, &mut Reader<'_>, &mut Writer) -> Result<()>;

/// In the order of `Request.Operation`.
const OPERATIONS: &[Operation] = &[
    connect,
    await_failure,
    temporary,
    |handle, _, _| Ok(wait(get::<Temporary>(handle)?.delete())?),
    |handle, input, _| Ok(wait(get::<Connected>(handle)?.connection.unsubscribe(input.text()?))?),
    session,
    producer,
    send,
    consumer,
    receive,
    wake,
    |handle, _, _| get::<Receiver>(handle)?.accept(),
    browser,
    browse,
    |handle, _, _| Ok(get::<Working>(handle)?.session.acknowledge()?),
    |handle, _, _| Ok(get::<Working>(handle)?.session.recover()?),
    |handle, _, _| Ok(wait(get::<Working>(handle)?.session.commit())?),
    |handle, _, _| Ok(get::<Working>(handle)?.session.rollback()?),
    |handle, _, _| handles::remove(handle).map_or(Ok(()), |object| close(&object)),
    drain,
    directory,
    brokers,
];

struct Connected {
    connection: Connection,
    one_way: OneWay,
}

struct Working {
    session: Session,
    one_way: OneWay,
    /// Ends a wait for a message early.
    alarm: Notify,
}

struct Sending {
    producer: Producer,
    one_way: OneWay,
}

pub fn perform(input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    if input.code()? != VERSION {
        return Err(Failure::mismatch());
    }
    let operation = OPERATIONS.get(usize::from(input.code()?)).ok_or_else(Failure::mismatch)?;
    operation(input.number()?, input, out)
}

fn connect(_: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let mut builder = Connection::builder(input.text()?);
    match (input.text()?, input.text()?) {
        ("", "") => {}
        (user, password) => builder = builder.login(user, password),
    }
    if let Some(client_id) = input.optional_text()? {
        builder = builder.client_id(client_id);
    }
    builder = builder.max_redeliveries(input.number()?.try_into().ok()).redelivery_delay(input.milliseconds()?);
    let connection = wait(builder.connect())?;
    let (watcher, one_way) = Watcher::new(&connection);
    out.number(handles::add(Connected { connection, one_way })).number(handles::add(Mutex::new(watcher)));
    Ok(())
}

fn await_failure(handle: Handle, _: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let trouble = get::<Mutex<Watcher>>(handle)?.lock().next();
    match trouble {
        Trouble::Refused(cause) => Failure::from(cause).write(out.flag(false)),
        Trouble::Ended(cause) => {
            handles::remove(handle);
            Failure::from(cause).write(out.flag(true));
        }
    }
    Ok(())
}

fn temporary(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let connection = &get::<Connected>(handle)?.connection;
    let temporary =
        if input.flag()? { wait(connection.temporary_topic()) } else { wait(connection.temporary_queue()) }?;
    out.text(&temporary.to_string()).number(handles::add(temporary));
    Ok(())
}

fn session(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let Connected { connection, one_way } = &*get::<Connected>(handle)?;
    // By the constants of `Session`. In its automatic modes, a listener's message counts only once it has returned.
    let session = connection.session(match input.code()? {
        0 => Mode::Transacted,
        2 => Mode::Client,
        _ => Mode::Individual,
    });
    out.number(handles::add(Working { session, one_way: one_way.clone(), alarm: Notify::new() }));
    Ok(())
}

fn producer(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let Working { session, one_way, .. } = &*get::<Working>(handle)?;
    let producer = wait(session.producer(&input.text()?.parse()?))?;
    out.number(handles::add(Sending { producer, one_way: one_way.clone() }));
    Ok(())
}

/// The handle is a producer's, or a session's with a destination.
fn send(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let (object, manner) = (handles::find(handle)?, input.code()?);
    let (started, one_way) = if let Some(Sending { producer, one_way }) = object.downcast_ref() {
        let message = messages::read(input)?;
        if manner == AWAITED {
            out.text(&wait(producer.send(&message))?.to_string());
            return Ok(());
        }
        (wait(producer.send_pipelined(&message))?, one_way)
    } else {
        let Working { session, one_way, .. } = object.downcast_ref().ok_or_else(Failure::mismatch)?;
        let (destination, message): (Destination, _) = (input.text()?.parse()?, messages::read(input)?);
        if manner == AWAITED {
            out.text(&wait(session.send(&destination, &message))?.to_string());
            return Ok(());
        }
        (wait(session.send_pipelined(&destination, &message))?, one_way)
    };
    out.text(&started.message_id().to_string());
    if manner == ONE_WAY {
        return Ok(one_way.leave(started)?);
    }
    out.number(handles::add(Mutex::new(started)));
    Ok(())
}

fn source(input: &mut Reader<'_>) -> Result<Source> {
    let source = Source::new(&input.text()?.parse()?).selector(input.text()?);
    let source = source.prefetch(input.number()?.try_into().unwrap_or(0));
    let source = if input.flag()? { source.no_local() } else { source };
    Ok(match (input.text()?, input.flag()?, input.flag()?) {
        (name, true, true) => source.shared_durable(name),
        (name, true, false) => source.durable(name),
        (name, false, true) => source.shared(name),
        (_, false, false) => source,
    })
}

fn consumer(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let consumer = wait(get::<Working>(handle)?.session.consumer(source(input)?))?;
    out.number(handles::add(Receiver::new(consumer)));
    Ok(())
}

/// Gives a consumer's place, or -1, and then its message or its own failure.
fn receive(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let (working, receivers) = (get::<Working>(handle)?, input.list(|input| get::<Receiver>(input.number()?))?);
    let (patience, accepts) = (input.milliseconds()?, input.flag()?);
    match receiving::first_of(&receivers, &working.alarm, patience) {
        None => _ = out.number(-1),
        Some((place, Err(failure))) => failure.write(out.number(place as i64).flag(false)),
        Some((place, Ok(delivery))) => {
            messages::write(&delivery, out.number(place as i64).flag(true));
            if accepts { delivery.acknowledge()? } else { receivers[place].hold(delivery) }
        }
    }
    Ok(())
}

fn wake(handle: Handle, _: &mut Reader<'_>, _: &mut Writer) -> Result<()> {
    get::<Working>(handle).map(|working| working.alarm.notify_one())
}

fn browser(handle: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let browser = wait(get::<Working>(handle)?.session.browser(source(input)?))?;
    out.number(handles::add(Mutex::new(browser)));
    Ok(())
}

fn browse(handle: Handle, _: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    let next = wait(get::<Mutex<Browser>>(handle)?.lock().browse())?;
    out.flag(next.is_some());
    next.inspect(|delivery| messages::write(delivery, out));
    Ok(())
}

/// Closing follows, and says what has been left.
fn drain(handle: Handle, input: &mut Reader<'_>, _: &mut Writer) -> Result<()> {
    let drained = wait_for(input.milliseconds()?, get::<Connected>(handle)?.connection.drain());
    Ok(drained.unwrap_or(Ok(()))?)
}

fn directory(_: Handle, input: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    out.number(handles::add(Directory::open(input.text()?)?));
    Ok(())
}

/// A directory that is new first gives the brokers the time to answer.
fn brokers(handle: Handle, _: &mut Reader<'_>, out: &mut Writer) -> Result<()> {
    out.list(&get::<Directory>(handle)?.wait(Duration::ZERO), |out, broker| {
        let lists = [&broker.urls, &broker.queues, &broker.topics];
        lists.into_iter().fold(out.text(&broker.name), |out, texts| out.list(texts, |out, text| out.text(text)))
    });
    Ok(())
}

/// What is not named here closes as it is dropped.
fn close(object: &Object) -> Result<()> {
    if let Some(Connected { connection, .. }) = object.downcast_ref() {
        // An application closes a connection that it has lost, and expects no second account of that.
        let was_lost = wait_for(Duration::ZERO, connection.ended()).is_some_and(|it| it.kind() != ErrorKind::Closed);
        Ok(wait(connection.close()).or_else(|error| if was_lost { Ok(()) } else { Err(error) })?)
    } else if let Some(Working { session, .. }) = object.downcast_ref() {
        Ok(wait(session.close())?)
    } else if let Some(receiver) = object.downcast_ref::<Receiver>() {
        receiver.close()
    } else if let Some(confirmation) = object.downcast_ref::<Mutex<Confirmation>>() {
        Ok(wait(&mut *confirmation.lock())?)
    } else {
        Ok(())
    }
}
