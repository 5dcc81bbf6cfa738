//! A query, compiled for its topics' types: what is kept of a sample, how its partners are found, and what they give.

use trunkline_filter::Operand;
use trunkline_filter::sql::{FieldKind, Query, Record, Schema, Select, SqlError};
use trunkline_types::{Codec, DecodeError, FieldPath};

use super::columns::{Columns, Place, members};
use super::projection::{self, Content, Output};
use super::table::Row;
use crate::content_filter::{kind_of, operand_of};

/// A topic, and the place of one of its fields among a row's cells.
type Cell = (usize, usize);

/// Finds the rows of a further topic that go with those found so far.
pub(super) struct Step {
    pub topic: usize,
    /// Which of its table's indexes.
    pub index: usize,
    /// The cells, of earlier topics, whose values are looked up.
    pub probes: Vec<Cell>,
}

/// JSON with gaps for cells.
#[derive(Default)]
pub(super) struct Template {
    pieces: Vec<(String, Cell)>,
    end: String,
}

impl Template {
    pub fn fill(&self, rows: &[&Row]) -> String {
        let mut json = String::new();
        for (before, (topic, cell)) in &self.pieces {
            json.push_str(before);
            json.push_str(&rows[*topic].cells[*cell]);
        }
        json + &self.end
    }
}

pub(super) struct Condition {
    query: Query,
    fields: Vec<(usize, FieldPath)>,
}

pub(super) struct Plan {
    pub columns: Columns,
    outputs: Vec<Output>,
    pub result: Codec,
    /// For each topic, the fields that are joined on or selected.
    cells: Vec<Vec<FieldPath>>,
    /// For each topic, the cells of each of its indexes.
    pub indexes: Vec<Vec<Vec<usize>>>,
    /// For a change in each topic, the way through the others.
    pub routes: Vec<Vec<Step>>,
    pub whole: Template,
    pub key: Template,
}

impl Plan {
    pub fn new(select: &Select, codecs: Vec<Codec>, wanted: Option<&Codec>) -> Result<Self, SqlError> {
        let in_selection = |cause| SqlError { position: select.selected_at, cause };
        let columns = Columns::new(select.topics.clone(), codecs)?;
        let outputs = projection::outputs(select, &columns, wanted)?;
        let result = match wanted {
            Some(codec) => {
                projection::check(&outputs, &columns, codec.ty(), select.selected_at).map(|()| codec.clone())?
            }
            None => projection::derive(&outputs, &columns).map_err(in_selection)?,
        };
        let count = select.topics.len();
        let (cells, indexes) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let (outputs_later, routes, whole, key) = Default::default();
        let mut plan = Self { columns, outputs: outputs_later, result, cells, indexes, routes, whole, key };
        plan.routes = (0..count).map(|topic| plan.route(topic)).collect::<Result<_, _>>().map_err(in_selection)?;
        let result = plan.result.clone();
        let is_key = |output: &&Output| members(result.ty()).iter().any(|one| one.key && one.name == output.name);
        let (mut whole, mut key) = Default::default();
        plan.write_object(outputs.iter().collect(), &mut whole).map_err(in_selection)?;
        plan.write_object(outputs.iter().filter(is_key).collect(), &mut key).map_err(in_selection)?;
        Ok(Self { outputs, whole, key, ..plan })
    }

    fn cell(&mut self, place: &Place) -> Result<Cell, String> {
        Ok((place.topic, place_of(&mut self.cells[place.topic], self.columns.part(place)?)))
    }

    fn route(&mut self, start: usize) -> Result<Vec<Step>, String> {
        let (mut found, mut steps) = (vec![start], Vec::new());
        loop {
            let links_of = |topic: usize| -> Vec<_> {
                let shared = self.columns.shared.iter().filter(|shared| shared.topics.contains(&topic));
                shared
                    .filter_map(|one| Some((*one.topics.iter().find(|t| found.contains(t))?, one.name.clone())))
                    .collect()
            };
            // A topic that nothing leads to yet comes last, unless it has no key and so only one row.
            let left = (0..self.cells.len()).filter(|topic| !found.contains(topic));
            let rank = |&topic: &usize| (!self.columns.codecs[topic].is_keyed(), links_of(topic).len());
            let Some(topic) = left.max_by_key(rank) else { return Ok(steps) };
            let (mut own, mut probes) = (Vec::new(), Vec::new());
            for (earlier, path) in links_of(topic) {
                probes.push(self.cell(&Place { topic: earlier, path: path.clone() })?);
                own.push(self.cell(&Place { topic, path })?.1);
            }
            steps.push(Step { topic, index: place_of(&mut self.indexes[topic], own), probes });
            found.push(topic);
        }
    }

    fn write_object(&mut self, outputs: Vec<&Output>, template: &mut Template) -> Result<(), String> {
        template.end.push('{');
        for (at, output) in outputs.into_iter().enumerate() {
            template.end.push_str(if at == 0 { "\"" } else { ",\"" });
            for letter in output.name.chars() {
                match letter {
                    '"' | '\\' | '\0'..='\x1f' => template.end += &format!("\\u{:04x}", u32::from(letter)),
                    _ => template.end.push(letter),
                }
            }
            template.end.push_str("\":");
            match &output.content {
                Content::Field(place) => template.pieces.push((std::mem::take(&mut template.end), self.cell(place)?)),
                Content::Members(inner) => self.write_object(inner.iter().collect(), template)?,
            }
        }
        template.end.push('}');
        Ok(())
    }

    pub fn cells_of(&self, topic: usize, payload: &[u8]) -> Result<Vec<Box<str>>, DecodeError> {
        let cell = |path| self.columns.codecs[topic].part_to_json(payload, path).map(String::into_boxed_str);
        self.cells[topic].iter().map(cell).collect()
    }

    pub fn condition(&self, select: &Select, parameters: &[String]) -> Result<Condition, SqlError> {
        let (mut names, text) = (Names { plan: self, fields: Vec::new() }, &select.condition);
        let query = Query::compile(&text.text, parameters, &mut names).map_err(|error| text.within(error))?;
        if query.is_ordered() {
            return Err(super::no_order(text));
        }
        Ok(Condition { query, fields: names.fields })
    }

    pub fn passes(&self, condition: &Condition, rows: &[&Row]) -> bool {
        condition.query.matches(&Combination { codecs: &self.columns.codecs, fields: &condition.fields, rows })
    }
}

/// Adds `item` unless it is there.
fn place_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

/// A condition knows the result's names first, and then every field of the topics.
struct Names<'a> {
    plan: &'a Plan,
    fields: Vec<(usize, FieldPath)>,
}

impl Schema for Names<'_> {
    fn field(&mut self, path: &str) -> Result<FieldKind, String> {
        let columns = &self.plan.columns;
        let place = projection::behind(&self.plan.outputs, path).map_or_else(|| columns.find(path), Ok)?;
        let codec = &columns.codecs[place.topic];
        let field = codec.field(&place.path).map_err(|error| error.to_string())?;
        let kind = kind_of(codec, &field);
        self.fields.push((place.topic, field));
        Ok(kind)
    }
}

struct Combination<'a> {
    codecs: &'a [Codec],
    fields: &'a [(usize, FieldPath)],
    rows: &'a [&'a Row],
}

impl Record for Combination<'_> {
    fn field(&self, slot: usize) -> Operand<'_> {
        let (topic, path) = &self.fields[slot];
        self.codecs[*topic].read_field(&self.rows[*topic].payload, path).map_or(Operand::Null, operand_of)
    }
}
