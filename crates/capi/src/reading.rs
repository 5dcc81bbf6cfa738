//! Selecting samples, and lending or copying them.

use std::sync::Arc;

use trunkline_dds::{
    Change, Data, DataReader, Dynamic, InstanceHandle, InstanceState, Loan, LoanedSample, SampleInfo, SampleState,
    Selection, ViewState,
};

use crate::arguments::{CGuid, Growing, Out, Room, null, since_1970};
use crate::discovery::Discovered;
use crate::failure::{Code, Failure, Outcome, bad, call};
use crate::handles::{self, Entry, Handle, NONE, get};
use crate::objects::{Object, with_reader};
use crate::values::{Place, Values};

const READ: u32 = 0x01;
const NOT_READ: u32 = 0x02;
const NEW: u32 = 0x04;
const NOT_NEW: u32 = 0x08;
const ALIVE: u32 = 0x10;
const DISPOSED: u32 = 0x20;
const NO_WRITERS: u32 = 0x40;
const NEXT_INSTANCE: u32 = 0x1;
const IN_ARRIVAL_ORDER: u32 = 0x2;

pub fn in_states(states: u32) -> Outcome<Selection> {
    if states >= NO_WRITERS << 1 {
        return Err(bad(format_args!("{states:#x} has bits that are no state")));
    }
    let mut selection = match states & (READ | NOT_READ) {
        READ => Selection::all().sample_state(SampleState::Read),
        NOT_READ => Selection::unread(),
        _ => Selection::all(),
    };
    selection = match states & (NEW | NOT_NEW) {
        NEW => selection.view_state(ViewState::New),
        NOT_NEW => selection.view_state(ViewState::NotNew),
        _ => selection,
    };
    let all =
        [(ALIVE, InstanceState::Alive), (DISPOSED, InstanceState::Disposed), (NO_WRITERS, InstanceState::NoWriters)];
    let named: Vec<_> = all.into_iter().filter(|(bit, _)| states & bit != 0).map(|(_, state)| state).collect();
    Ok(if named.is_empty() { selection } else { selection.instance_states(&named) })
}

#[derive(Default)]
#[repr(C)]
struct CSelection {
    states: u32,
    flags: u32,
    max_samples: u64,
    instance: u64,
    condition: Handle,
}

impl CSelection {
    fn of(&self, reader: Handle) -> Outcome<Selection> {
        if self.flags & !(NEXT_INSTANCE | IN_ARRIVAL_ORDER) != 0 {
            return Err(bad(format_args!("{:#x} has bits that are no flag of a selection", self.flags)));
        }
        let mut selection = match (self.condition != NONE).then(|| get(self.condition)).transpose()? {
            None => in_states(self.states)?,
            Some(_) if self.states != 0 => return Err(bad("a selection has states or a condition, and not both")),
            Some(entry) => match &entry.object {
                Object::Read(_) | Object::Query(_) if entry.parent != reader => {
                    return Err(Code::PreconditionNotMet.because("the condition is another reader's"));
                }
                Object::Read(condition) => condition.selection(),
                Object::Query(condition) => condition.selection(),
                _ => return Err(entry.is_not("a read or query condition")),
            },
        };
        let instance = (self.instance != 0).then(|| InstanceHandle::from_number(self.instance));
        if self.flags & NEXT_INSTANCE != 0 {
            selection = selection.next_instance(instance);
        } else if let Some(instance) = instance {
            selection = selection.instance(instance);
        }
        if self.max_samples != 0 {
            selection = selection.max_samples(self.max_samples.try_into().unwrap_or(usize::MAX));
        }
        Ok(if self.flags & IN_ARRIVAL_ORDER != 0 { selection.in_arrival_order() } else { selection })
    }
}

#[derive(Default)]
#[repr(C)]
struct CSample {
    data: *const u8,
    valid_data: bool,
    change: u32,
    /// Of the sample, its view and its instance.
    states: [u32; 3],
    generation_counts: [u32; 2],
    ranks: [u32; 3],
    instance: u64,
    writer: CGuid,
    sequence: i64,
    timestamps: [i64; 2],
}

impl CSample {
    fn new(data: *const u8, info: &SampleInfo) -> Self {
        let instance_state = match info.instance_state {
            InstanceState::Alive => ALIVE,
            InstanceState::Disposed => DISPOSED,
            InstanceState::NoWriters => NO_WRITERS,
        };
        Self {
            data,
            valid_data: info.valid_data(),
            change: match info.change {
                Change::Written => ALIVE,
                Change::Disposed => DISPOSED,
                Change::NoWriters => NO_WRITERS,
            },
            states: [
                if info.sample_state == SampleState::Read { READ } else { NOT_READ },
                if info.view_state == ViewState::New { NEW } else { NOT_NEW },
                instance_state,
            ],
            generation_counts: [info.disposed_generation_count, info.no_writers_generation_count],
            ranks: [info.sample_rank, info.generation_rank, info.absolute_generation_rank],
            instance: info.instance.to_number(),
            writer: info.writer.into(),
            sequence: info.sequence.0,
            timestamps: [since_1970(info.source_timestamp), since_1970(info.reception_timestamp)],
        }
    }
}

#[derive(Default)]
#[repr(C)]
struct CLoan {
    handle: Handle,
    count: usize,
    samples: *const *const CSample,
}

/// The memory of a loan.
#[derive(Default)]
pub struct Lent {
    /// The reader's own buffers, where the structs lie in them. It borrows the next field, which is dropped later.
    _buffers: Option<Loan<'static, Dynamic>>,
    _reader: Option<Arc<Entry>>,
    _values: Option<Values>,
    _discovered: Vec<Discovered>,
    samples: Vec<CSample>,
    pointers: Vec<*const CSample>,
}

// SAFETY: its pointers are into memory that it owns, and that nobody changes once it is lent.
unsafe impl Send for Lent {}
// SAFETY: as above.
unsafe impl Sync for Lent {}

fn no_data() -> Failure {
    Code::NoData.because("the reader has no such samples")
}

fn select<'a, T: Data>(reader: &'a DataReader<T>, is_take: bool, selection: &Selection) -> Outcome<Loan<'a, T>> {
    let loan = if is_take { reader.take_loaned(selection) } else { reader.read_loaned(selection) }?;
    if loan.is_empty() { Err(no_data()) } else { Ok(loan) }
}

fn lend_discovered<T: Data + Into<Discovered>>(loan: &Loan<'_, T>) -> Outcome<Lent> {
    let convert = |sample: LoanedSample<'_, T>| Ok(sample.decode()?.into());
    let discovered = loan.iter().map(convert).collect::<Outcome<Vec<Discovered>>>()?;
    let samples = loan.iter().zip(&discovered).map(|(one, data)| CSample::new((&raw const *data).cast(), one.info()));
    Ok(Lent { samples: samples.collect(), _discovered: discovered, ..Lent::default() })
}

fn lend(entry: &Arc<Entry>, is_take: bool, selection: &Selection) -> Outcome<Lent> {
    let (reader, layout) = match &entry.object {
        Object::Reader(reader, layout, _) => (reader, layout),
        Object::ParticipantsReader(reader) => return lend_discovered(&select(reader, is_take, selection)?),
        Object::TopicsReader(reader) => return lend_discovered(&select(reader, is_take, selection)?),
        Object::EndpointsReader(reader) => return lend_discovered(&select(reader, is_take, selection)?),
        _ => return Err(entry.is_not("a reader")),
    };
    let loan = select(reader, is_take, selection)?;
    let in_place = loan.iter().map(|sample| Some(CSample::new(layout.in_place(sample.payload())?, sample.info())));
    if let Some(samples) = in_place.collect() {
        // SAFETY: it borrows the entry, which is kept beside it.
        let buffers = unsafe { std::mem::transmute::<Loan<'_, Dynamic>, Loan<'static, Dynamic>>(loan) };
        return Ok(Lent { _buffers: Some(buffers), _reader: Some(entry.clone()), samples, ..Lent::default() });
    }
    let (mut values, mut samples, mut failure) =
        (Values::new(layout, loan.len())?, Vec::with_capacity(loan.len()), None);
    // A sample that is too large as a struct must not cost the others.
    for (index, sample) in loan.iter().enumerate() {
        match values.decode(index, sample.payload()) {
            Ok(data) => samples.push(CSample::new(data, sample.info())),
            Err(cause) => failure = Some(cause),
        }
    }
    failure.filter(|_| samples.is_empty()).map_or(Ok(Lent { _values: Some(values), samples, ..Lent::default() }), Err)
}

#[unsafe(no_mangle)]
extern "C" fn tl_select(
    reader: Handle,
    is_take: bool,
    wanted: Growing<CSelection>,
    size: usize,
    out: Out<'_, CLoan>,
) -> Code {
    let borrow = || {
        let mut lent = lend(&get(reader)?, is_take, &wanted.read(size)?.of(reader)?)?;
        lent.pointers = lent.samples.iter().map(std::ptr::from_ref).collect();
        let (count, samples) = (lent.pointers.len(), lent.pointers.as_ptr());
        Ok(CLoan { handle: handles::insert(Object::Loan(lent), reader, NONE)?, count, samples })
    };
    call(|| out.fill(CLoan::default(), borrow))
}

#[unsafe(no_mangle)]
extern "C" fn tl_return_loan(loan: Option<&mut CLoan>) -> Code {
    call(|| match std::mem::take(loan.ok_or_else(|| null("the loan"))?).handle {
        NONE => Ok(()),
        handle => {
            let entry = get(handle)?;
            if matches!(entry.object, Object::Loan(_)) { handles::delete(handle) } else { Err(entry.is_not("a loan")) }
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_select_next(reader: Handle, is_take: bool, value: Place, info: Growing<CSample>, size: usize) -> Code {
    call(|| {
        let entry = get(reader)?;
        let Object::Reader(reader, layout, _) = &entry.object else { return Err(entry.is_not("a reader")) };
        let data = layout.clear(value)?;
        let loan = select(reader, is_take, &Selection::unread().max_samples(1))?;
        let sample = loan.iter().next().ok_or_else(no_data)?;
        info.write(size, &CSample::new(data, sample.info()));
        layout.decode(sample.payload(), value)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_wait_for_samples(reader: Handle, states: u32, timeout: i64) -> Code {
    call(|| {
        let (entry, selection) = (get(reader)?, in_states(states)?);
        with_reader!(entry, reader => entry.wait(timeout, reader.wait_for_async(&selection))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_wait_for_historical_data(reader: Handle, timeout: i64) -> Code {
    call(|| {
        let entry = get(reader)?;
        with_reader!(entry, reader => entry.wait(timeout, reader.wait_for_historical_data_async())?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_readers(
    group: Handle,
    states: u32,
    room: Room<Handle>,
    capacity: usize,
    count: Out<'_, usize>,
) -> Code {
    let list = || {
        let guids = get(group)?.subscriber()?.readers_with(&in_states(states)?);
        room.copy(capacity, &guids.into_iter().filter_map(handles::of_guid).collect::<Vec<_>>())
    };
    call(|| count.fill(0, list))
}

#[unsafe(no_mangle)]
extern "C" fn tl_notify_readers(subscriber: Handle) -> Code {
    call(|| get(subscriber)?.subscriber().map(|subscriber| subscriber.notify_readers()))
}
