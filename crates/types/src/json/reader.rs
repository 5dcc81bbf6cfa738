//! JSON into CDR. A member that comes in its turn is encoded at once; one that comes early is skipped, and read later.

use std::cell::Cell;
use std::collections::HashSet;

use super::lexer::{Lexer, Parsed};
use super::scalars::{given_twice, missing, unknown_field};
use super::writer::is_name;
use crate::codec::defaults::Defaults;
use crate::codec::plan::*;
use crate::codec::sink::{Cdr, Sink};
use crate::{Encoder, Extensibility, JsonError, LongDouble, Primitive};

const OBJECT: [u8; 2] = *b"{}";
const ARRAY: [u8; 2] = *b"[]";

/// Encodes the value of the first node; or only its key, in canonical form.
pub(crate) fn read(nodes: &[Node], json: &str, keys_only: bool, to: &mut Encoder<'_>) -> Parsed {
    thread_local!(static PLACES: Cell<Vec<usize>> = const { Cell::new(Vec::new()) });
    let mut places = PLACES.try_with(Cell::take).unwrap_or_default();
    places.clear();
    // A C program may send its terminator along.
    let is_stray = |character: char| character.is_whitespace() || matches!(character, '\u{feff}' | '\0');
    let text = json.trim_end_matches(is_stray);
    let mut lexer = Lexer::new(text).at(text.len() - text.trim_start_matches(is_stray).len());
    let mut reader = Reader { nodes, sink: Cdr { to, flat: keys_only }, keys_only, places };
    let result = reader.value(&nodes[0], &mut lexer);
    PLACES.try_with(|places| places.set(reader.places)).ok();
    result?;
    lexer.peek().map_or(Ok(()), |_| Err(lexer.malformed("the end")))
}

struct Reader<'a, 'b> {
    nodes: &'a [Node],
    sink: Cdr<'a, 'b>,
    keys_only: bool,
    /// For each member of each open structure, where its value is in the text; 0 until it is seen.
    places: Vec<usize>,
}

impl Reader<'_, '_> {
    #[inline]
    fn value(&mut self, node: &Node, json: &mut Lexer<'_>) -> Parsed {
        match node.kind {
            NodeKind::Primitive(Primitive::Float128) => {
                self.sink.long_double(LongDouble::from_f64(json.float()?).to_bits())
            }
            NodeKind::Text { bound, wide: false } => self.sink.to.string(&json.string("a string")?, bound)?,
            NodeKind::Text { bound, wide: true } => self.sink.to.wide_string(&json.string("a string")?, bound)?,
            _ if node.width() > 0 => self.sink.bits(node, json.bits(node)?),
            _ => self.container(node, json)?,
        }
        Ok(())
    }

    fn container(&mut self, node: &Node, json: &mut Lexer<'_>) -> Parsed {
        let (nodes, open) = (self.nodes, self.sink.begin(self.nodes, node, None)?);
        match &node.kind {
            NodeKind::Struct(record) => self.record(record, json)?,
            NodeKind::Union(choice) => self.choice(choice, json)?,
            NodeKind::Array { element, dimensions } => self.array(&nodes[*element], dimensions, json)?,
            NodeKind::Sequence { element, bound } => {
                let place = self.sink.to.reserve_count();
                let count = each(json, |json| self.value(&nodes[*element], json))?;
                self.sink.to.set_count(place, count, *bound)?;
            }
            NodeKind::Map { key, value, bound } => {
                let place = self.sink.to.reserve_count();
                let count = self.map(&nodes[*key], &nodes[*value], json)?;
                self.sink.to.set_count(place, count, *bound)?;
            }
            _ => {}
        }
        Ok(self.sink.end(open)?)
    }

    fn wants(&self, slot: &Slot) -> bool {
        slot.in_key || !self.keys_only
    }

    #[inline]
    fn member(&mut self, container: Extensibility, slot: &Slot, json: &mut Lexer<'_>) -> Parsed {
        if slot.tag.optional && json.take(b"null") {
            self.sink.absent_member(container, slot);
            return Ok(());
        }
        let open = self.sink.begin_member(container, slot);
        self.value(&self.nodes[slot.node], json).map_err(|error| error.in_member(&slot.name))?;
        Ok(self.sink.end_member(open)?)
    }

    /// A member whose value is at `place`, or was not given if that is 0.
    fn member_at(&mut self, container: Extensibility, slot: &Slot, json: Lexer<'_>, place: usize) -> Parsed {
        match place {
            _ if !self.wants(slot) => Ok(()),
            0 if !slot.tag.optional && slot.default.is_none() => Err(missing(&slot.name)),
            0 => Ok(Defaults::new(self.nodes, &mut self.sink, self.keys_only).member(container, slot)?),
            _ => self.member(container, slot, &mut json.at(place)),
        }
    }

    fn record(&mut self, record: &Record, json: &mut Lexer<'_>) -> Parsed {
        let (slots, base) = (&record.slots, self.places.len());
        self.places.resize(base + slots.len(), 0);
        let (mut next, mut more) = (0, json.open(OBJECT, "an object")?);
        while more {
            let index = if slots.get(next).is_some_and(|slot| json.take(&slot.json_name)) {
                next
            } else {
                let name = json.name()?;
                record.find(&name).ok_or_else(|| unknown_field(&name, slots.iter().map(|slot| &slot.name)))?
            };
            if std::mem::replace(&mut self.places[base + index], json.position) != 0 {
                return Err(given_twice(&slots[index].name));
            }
            if index == next && self.wants(&slots[index]) {
                self.member(record.extensibility, &slots[index], json)?;
                next += 1;
            } else {
                json.skip().map_err(|error| error.in_member(&slots[index].name))?;
            }
            more = json.more(OBJECT)?;
        }
        for (index, slot) in slots.iter().enumerate().skip(next) {
            self.member_at(record.extensibility, slot, *json, self.places[base + index])?;
        }
        self.places.truncate(base);
        Ok(())
    }

    fn choice(&mut self, choice: &Choice, json: &mut Lexer<'_>) -> Parsed {
        let (switch, node) = (&choice.discriminator, &self.nodes[choice.discriminator.node]);
        let (mut bits, mut given) = (None, None::<(usize, usize)>);
        let mut more = json.open(OBJECT, "an object")?;
        while more {
            let name = json.name()?;
            if name == switch.name || name == "_d" {
                if bits.replace(json.bits(node).map_err(|error| error.in_member(&name))?).is_some() {
                    return Err(given_twice(&name));
                }
            } else {
                let known = || [switch].into_iter().chain(&choice.cases).map(|slot| &slot.name);
                let case = choice
                    .cases
                    .iter()
                    .position(|case| case.name == name)
                    .ok_or_else(|| unknown_field(&name, known()))?;
                if let Some((other, _)) = given.replace((case, json.position)) {
                    let cause =
                        format!("a union holds one member, and `{}` is given already", choice.cases[other].name);
                    return Err(JsonError::new(cause).in_member(&name));
                }
                json.skip().map_err(|error| error.in_member(&name))?;
            }
            more = json.more(OBJECT)?;
        }

        let bits = bits.or_else(|| choice.selectors[given?.0]).ok_or_else(|| missing(&switch.name))?;
        let selected = choice.select(bits);
        if let Some((case, _)) = given.filter(|given| Some(given.0) != selected) {
            let selected = selected.map_or("no member".into(), |case| format!("`{}`", choice.cases[case].name));
            return Err(JsonError::new(format_args!("the discriminator selects {selected}"))
                .in_member(&choice.cases[case].name));
        }
        let open = self.sink.begin_member(choice.extensibility, switch);
        self.sink.bits(node, bits);
        self.sink.end_member(open)?;
        let place = given.map_or(0, |given| given.1);
        selected.map_or(Ok(()), |case| self.member_at(choice.extensibility, &choice.cases[case], *json, place))
    }

    fn array(&mut self, element: &Node, dimensions: &[u32], json: &mut Lexer<'_>) -> Parsed {
        let Some((&length, inner)) = dimensions.split_first() else { return self.value(element, json) };
        // Dimensions take stack here, so they count as nesting.
        let level = if inner.is_empty() { None } else { Some(self.sink.to.begin(Extensibility::Final)?) };
        let count = each(json, |json| self.array(element, inner, json))?;
        if count != length as usize {
            return Err(JsonError::new(format_args!("expected an array of {length} elements, found {count}")));
        }
        Ok(self.sink.end(level)?)
    }

    fn map(&mut self, key: &Node, value: &Node, json: &mut Lexer<'_>) -> Parsed<usize> {
        let mut seen = HashSet::new();
        if !is_name(key) || json.peek() == Some(b'[') {
            return each(json, |json| {
                let not_a_pair = || JsonError::new("expected an array of a key and a value");
                json.open(ARRAY, "an array of a key and a value")?.then_some(()).ok_or_else(not_a_pair)?;
                let start = json.position;
                self.value(key, json)?;
                if !seen.insert(json.since(start).into()) {
                    return Err(JsonError::new("its key is given twice"));
                }
                json.more(ARRAY)?.then_some(()).ok_or_else(not_a_pair)?;
                self.value(value, json)?;
                if json.more(ARRAY)? { Err(not_a_pair()) } else { Ok(()) }
            });
        }
        let mut more = json.open(OBJECT, "an object")?;
        while more {
            let (mut quoted, name) = (*json, json.name()?);
            let mut bare = Lexer::new(&name);
            let written = match key.kind {
                NodeKind::Primitive(Primitive::Char8 | Primitive::Char16) => self.value(key, &mut quoted),
                NodeKind::Primitive(_) => (self.value(key, &mut bare))
                    .and_then(|()| bare.peek().map_or(Ok(()), |_| Err(bare.malformed("the end"))))
                    .map_err(|error| JsonError::new(format_args!("not a key of this map ({error})"))),
                _ => self.value(key, &mut quoted),
            };
            written.and_then(|()| self.value(value, json)).map_err(|error| error.in_member(&super::excerpt(&name)))?;
            if let Some(name) = seen.replace(name) {
                return Err(given_twice(&name));
            }
            more = json.more(OBJECT)?;
        }
        Ok(seen.len())
    }
}

/// Reads each element of an array, and counts them.
#[inline]
fn each<'a>(json: &mut Lexer<'a>, mut read: impl FnMut(&mut Lexer<'a>) -> Parsed) -> Parsed<usize> {
    let (mut count, mut more) = (0, json.open(ARRAY, "an array")?);
    while more {
        read(json).map_err(|error| error.in_element(count))?;
        (count, more) = (count + 1, json.more(ARRAY)?);
    }
    Ok(count)
}
