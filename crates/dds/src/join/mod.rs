//! Keeps the result of a multi-topic's query as its topics change, with no reader, thread or clock.
//! `docs/dds-multitopic.md` gives the rules.
//!
//! A change costs one look-up for each further topic and each result that it touches, however many rows there are.

mod columns;
mod plan;
mod projection;
mod results;
mod table;
#[cfg(test)]
mod tests;

use trunkline_filter::sql::{Located, Select, SqlError};
use trunkline_types::{Codec, DynamicType};

use self::plan::Plan;
use self::results::Results;
use self::table::{Row, Table};
use crate::content_filter::check_syntax;
use crate::limits::{JOIN_ABANDONED_MAX, JOIN_BYTES_MAX};
use crate::{Change, Error, FilterError, Result};

/// A change of the result.
pub struct Outcome<'a> {
    /// What has become of the instance.
    pub change: Change,
    /// The result's type.
    pub codec: &'a Codec,
    /// The value, or else the key with defaults elsewhere.
    pub payload: &'a [u8],
    /// The key, in its canonical form.
    pub key: &'a [u8],
}

type Emit<'a> = dyn FnMut(Outcome<'_>) + 'a;

fn no_order(condition: &Located) -> SqlError {
    let text = condition.text.to_ascii_uppercase();
    let mut offsets = text.rmatch_indices("ORDER").map(|(offset, _)| offset);
    let offset = offsets.find(|offset| text[offset + "ORDER".len()..].trim_start().starts_with("BY")).unwrap_or(0);
    let cause = "results come as their topics change, so there is no ORDER BY".into();
    SqlError { position: condition.position + text[..offset].chars().count(), cause }
}

/// One query, and the rows of its topics. Rows may come before all the types are known.
pub struct Join {
    select: Select,
    parameters: Vec<String>,
    wanted: Option<Codec>,
    tables: Vec<Table>,
    results: Option<Results>,
}

impl Join {
    /// Checks all that can be checked without types. The results have the type `wanted`, or else one of their own.
    pub fn new(expression: &str, parameters: Vec<String>, wanted: Option<Codec>) -> Result<Self> {
        let select = Select::parse(expression).map_err(FilterError::of_query)?;
        let is_ordered = check_syntax(&select.condition.text, &parameters)
            .map_err(|error| FilterError::of_query(select.condition.within(error)))?;
        if is_ordered {
            return Err(FilterError::of_query(no_order(&select.condition)).into());
        }
        let tables = select.topics.iter().map(|_| Table::default()).collect();
        Ok(Self { select, parameters, wanted, tables, results: None })
    }

    /// The topics' names. A topic's number is its place among them.
    pub fn topics(&self) -> Vec<String> {
        self.select.topics.iter().map(|topic| topic.text.clone()).collect()
    }

    pub(crate) fn located_topics(&self) -> &[Located] {
        &self.select.topics
    }

    /// The result's type, once those of all the topics are known.
    pub fn codec(&self) -> Option<&Codec> {
        self.results.as_ref().map(|results| &results.plan.result)
    }

    /// Gives a topic its type, unless it has one. The last topic's fails if the query does not fit the types.
    pub fn learn(&mut self, topic: usize, ty: &DynamicType) -> Result<()> {
        if self.tables[topic].codec.is_some() {
            return Ok(());
        }
        self.tables[topic].codec = Some(Codec::new(ty.clone())?);
        let Some(codecs) = self.tables.iter().map(|table| table.codec.clone()).collect() else { return Ok(()) };
        let plan = Plan::new(&self.select, codecs, self.wanted.as_ref()).map_err(FilterError::of_query)?;
        let condition = plan.condition(&self.select, &self.parameters).map_err(FilterError::of_query)?;
        // This topic has no rows yet, so there are no results.
        for (topic, table) in self.tables.iter_mut().enumerate() {
            for row in table.reset(&plan.indexes[topic]) {
                table.insert(Row { cells: plan.cells_of(topic, &row.payload)?, ..row });
            }
        }
        self.results = Some(Results::new(plan, condition));
        Ok(())
    }

    /// Takes in a sample of the type `ty`, and gives `emit` what follows from it.
    ///
    /// [`Error::Filter`] means that there will never be a result. Any other error concerns this sample alone.
    pub fn apply(
        &mut self,
        (topic, ty): (usize, &DynamicType),
        change: Change,
        payload: &[u8],
        emit: &mut Emit<'_>,
    ) -> Result<()> {
        self.learn(topic, ty)?;
        let table = &mut self.tables[topic];
        let is_xcdr1 = matches!(payload, [0, 0..=3, ..]);
        table.check_type(ty, is_xcdr1).map_err(Error::BadParameter)?;
        let (Some(codec), mut key) = (&table.codec, Vec::new()) else { return Ok(()) };
        codec.key_of_sample(payload, &mut key)?;
        let row = match change {
            Change::Written => {
                let mut exact = Vec::new();
                codec.transcode(payload, codec.preferred_encoding(), &mut exact)?;
                let cells = self.results.as_ref().map(|results| results.plan.cells_of(topic, &exact)).transpose()?;
                Some(Row { key: key.clone(), payload: exact, cells: cells.unwrap_or_default(), is_abandoned: false })
            }
            Change::NoWriters => table.get(&key).map(|row| Row { is_abandoned: true, ..row.clone() }),
            Change::Disposed => None,
        };
        let others_bytes = table.bytes - table.get(&key).map_or(0, Row::bytes);
        if row.as_ref().is_some_and(|row| others_bytes + row.bytes() > JOIN_BYTES_MAX) {
            return Err(Error::OutOfResources(format!(
                "the query holds its limit of {JOIN_BYTES_MAX} bytes of the topic"
            )));
        }
        let outcome = self.replace(topic, &key, row, emit);
        if let Some(oldest) = self.tables[topic].surplus(JOIN_ABANDONED_MAX) {
            // Its results were last said to have no writers, which stays true.
            _ = self.replace(topic, &oldest, None, &mut |_| {});
        }
        outcome
    }

    fn replace(&mut self, topic: usize, key: &[u8], new: Option<Row>, emit: &mut Emit<'_>) -> Result<()> {
        let old = self.tables[topic].remove(key);
        if let Some(results) = &mut self.results {
            new.iter().for_each(|row| results.add(&self.tables, topic, row, (!row.is_abandoned).then_some(&mut *emit)));
            old.iter().for_each(|row| results.remove(&self.tables, topic, row));
        }
        new.into_iter().for_each(|row| self.tables[topic].insert(row));
        self.results.as_mut().map_or(Ok(()), |results| results.settle(emit).map_err(Error::BadParameter))
    }

    /// Gives the results that only the new parameters admit, and disposes of those that only the old ones did.
    pub fn set_parameters(&mut self, parameters: Vec<String>, emit: &mut Emit<'_>) -> Result<()> {
        if let Some(results) = &mut self.results {
            let condition = results.plan.condition(&self.select, &parameters).map_err(FilterError::of_query)?;
            results.set_condition(&self.tables, condition, emit);
            results.settle(emit).unwrap_or_else(|cause| tracing::warn!(cause, "a query left out a result"));
        }
        self.parameters = parameters;
        Ok(())
    }
}
