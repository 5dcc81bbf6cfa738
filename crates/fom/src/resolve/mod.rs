//! Turns the merged tree into tables, with names replaced by indexes. Tables are filled again, never emptied.

mod classes;
mod data_types;

use crate::data_type::{DataKind, Number};
use crate::element::Element;
use crate::error::Result;
use crate::model::Tables;
use crate::parts::*;

/// For a dimension that gives none, such as `HLAfederate`. Java's coordinates are signed.
const UPPER_BOUND_DEFAULT: u64 = i64::MAX as u64;

const TRUTH: [(&str, bool); 8] = [
    ("true", true),
    ("false", false),
    ("Yes", true),
    ("No", false),
    ("Enabled", true),
    ("Disabled", false),
    ("1", true),
    ("0", false),
];

pub fn resolve(tree: &Element, tables: &mut Tables) -> Result<()> {
    tables.warnings.clear();
    for entry in tree.table("transportations") {
        let is_reliable = entry.given("reliable").map_or(Ok(true), |reliable| reliable.one_of(&TRUTH))?;
        tables.transportations.put(entry.name(), Transportation { name: entry.name().into(), is_reliable });
    }
    for entry in tree.table("dimensions") {
        tables.dimensions.put(entry.name(), dimension(entry)?);
    }
    for entry in tree.table("updateRates") {
        let per_second = entry.given("rate").map_or(Ok(0.0), Element::number::<f64>)?;
        if !(per_second.is_finite() && per_second >= 0.0) {
            return Err(entry.invalid(format_args!("the update rate {} is negative or not finite", entry.name())));
        }
        tables.update_rates.put(entry.name(), UpdateRate { name: entry.name().into(), per_second });
    }
    tables.switches = switches(tree.table("switches"))?;
    data_types::resolve(tree.table("dataTypes"), tables)?;
    classes::resolve(tree, tables)?;
    let time = tree.child("time").and_then(|time| time.child("logicalTime"));
    tables.time_type = time.and_then(|time| time_type(time.value("dataType"), tables));
    Ok(())
}

fn dimension(entry: &Element) -> Result<Dimension> {
    let name = entry.name();
    let upper_bound = entry.given("upperBound").map_or(Ok(UPPER_BOUND_DEFAULT), Element::number)?;
    if upper_bound == 0 {
        return Err(entry.invalid(format_args!("the upper bound of dimension {name} is 0")));
    }
    let range = |value: &Element| {
        // "[2..5)" is a range, and "[2)" or "2" is a point.
        let inner = value.text.trim_start_matches('[').trim_end_matches(')');
        let number = |text: &str| text.trim().parse::<u64>().ok();
        let range = match inner.split_once("..") {
            Some((lower, upper)) => number(lower).zip(number(upper)),
            None => number(inner).map(|point| (point, point.saturating_add(1))),
        };
        range.filter(|(lower, upper)| lower < upper && *upper <= upper_bound).ok_or_else(|| {
            let text = &value.text;
            value.invalid(format_args!("the value {text:?} of dimension {name} is no range within [0..{upper_bound})"))
        })
    };
    let value = entry.given("value").filter(|value| !value.text.eq_ignore_ascii_case("Excluded"));
    Ok(Dimension { name: name.into(), upper_bound, default_range: value.map(range).transpose()? })
}

fn switches(entries: &[Element]) -> Result<Switches> {
    use ResignAction::*;
    const ACTIONS: [(&str, ResignAction); 6] = [
        ("UnconditionallyDivestAttributes", UnconditionallyDivestAttributes),
        ("DeleteObjects", DeleteObjects),
        ("CancelPendingOwnershipAcquisitions", CancelPendingOwnershipAcquisitions),
        ("DeleteObjectsThenDivest", DeleteObjectsThenDivest),
        ("CancelThenDeleteThenDivest", CancelThenDeleteThenDivest),
        ("NoAction", NoAction),
    ];
    let setting = |tag: &str, attribute: &str| {
        let entry = entries.iter().find(|entry| entry.tag == tag)?;
        entry.given(attribute).or(entry.has_value().then_some(entry))
    };
    let is_on = |tag| setting(tag, "isEnabled").map_or(Ok(false), |value| value.one_of(&TRUTH));
    Ok(Switches {
        auto_provide: is_on("autoProvide")?,
        convey_region_designator_sets: is_on("conveyRegionDesignatorSets")?,
        convey_producing_federate: is_on("conveyProducingFederate")?,
        attribute_scope_advisory: is_on("attributeScopeAdvisory")?,
        attribute_relevance_advisory: is_on("attributeRelevanceAdvisory")?,
        object_class_relevance_advisory: is_on("objectClassRelevanceAdvisory")?,
        interaction_relevance_advisory: is_on("interactionRelevanceAdvisory")?,
        service_reporting: is_on("serviceReporting")?,
        exception_reporting: is_on("exceptionReporting")?,
        delay_subscription_evaluation: is_on("delaySubscriptionEvaluation")?,
        non_regulated_grant: is_on("nonRegulatedGrant")?,
        allow_relaxed_ddm: is_on("allowRelaxedDDM")?,
        advisories_use_known_class: is_on("advisoriesUseKnownClass")?,
        send_service_reports_to_file: is_on("sendServiceReportsToFile")?,
        automatic_resign_action: setting("automaticResignAction", "resignAction")
            .map_or(Ok(ResignAction::default()), |action| action.one_of(&ACTIONS))?,
    })
}

fn time_type(name: &str, tables: &Tables) -> Option<TimeType> {
    let basic = data_types::basic(DataTypeId(tables.data_types.find(name)?), tables)?;
    Some(if basic.number == Number::Float { TimeType::Float64 } else { TimeType::Integer64 })
}

impl Tables {
    fn kind(&self, id: DataTypeId) -> &DataKind {
        &self.data_types.entries[id.index()].kind
    }
}
