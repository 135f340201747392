//! The reader's parameters that change what it sees.

use std::borrow::Cow;

use crate::model::Dataset;
use crate::scenario::Read;

pub(super) fn ignores_flattening(read: &Read) -> bool {
    let is_on = |value: &str| ["on", "true"].iter().any(|on| value.eq_ignore_ascii_case(on));
    parameter(read, "IgnoreFlattenSteps").is_some_and(is_on)
}

/// The dataset as a reader with `SelectSteps` sees it.
pub(super) fn of<'a>(
    dataset: &'a Dataset,
    read: &Read,
    may_select: bool,
) -> Result<Cow<'a, Dataset>, String> {
    let Some(text) = parameter(read, "SelectSteps") else { return Ok(Cow::Borrowed(dataset)) };
    if !may_select {
        return Err("SelectSteps is for a finished dataset, neither damaged nor flattened".into());
    }
    let ranges = text.split_whitespace().map(range).collect::<Option<Vec<_>>>();
    let ranges = ranges.filter(|ranges| !ranges.is_empty());
    let ranges =
        ranges.ok_or(format!("{text:?} is no list of FIRST, FIRST:LAST or FIRST:LAST:STRIDE"))?;
    let mut steps = Vec::new();
    for (number, step) in dataset.steps.iter().enumerate() {
        let holds = |&[first, last, stride]: &[usize; 3]| {
            (first..=last).contains(&number) && (number - first).is_multiple_of(stride)
        };
        if ranges.iter().any(holds) {
            steps.push(step.clone());
        } else if !step.attributes.is_empty() {
            return Err(format!(
                "SelectSteps leaves out step {number}, whose attributes may then show or not"
            ));
        }
    }
    Ok(Cow::Owned(Dataset { steps }))
}

/// The first step, the last and the stride. A last step of `n` is no limit.
fn range(text: &str) -> Option<[usize; 3]> {
    let mut parts = text.split(':');
    let first = parts.next()?.parse().ok()?;
    let last = match parts.next() {
        None => first,
        Some("n" | "N") => usize::MAX,
        Some(last) => last.parse().ok()?,
    };
    let stride = parts.next().map_or(Ok(1), str::parse).ok()?;
    (stride > 0 && parts.next().is_none()).then_some([first, last, stride])
}

fn parameter<'a>(read: &'a Read, name: &str) -> Option<&'a str> {
    read.parameters
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| &value[..])
}
