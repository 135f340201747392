//! The features that an adapter must have declared before it is sent a request.

use crate::protocol::{Array, Buffer, Feature, Features, Memory, Mode, OpenWriter, OperatorName};
use crate::protocol::{Order, Overload, Placement, Strides, Type, WriteOperation};

/// The features whose condition holds.
pub(super) fn used<const N: usize>(uses: [(bool, Feature); N]) -> impl Iterator<Item = Feature> {
    uses.into_iter().filter_map(|(used, feature)| used.then_some(feature))
}

pub(super) fn of_opening(open: &OpenWriter) -> Features {
    used([
        (open.append, Feature::Append),
        (open.keep_steps.is_some(), Feature::AppendAfter),
        (open.order == Order::ColumnMajor, Feature::ColumnMajor),
        (!open.statistics, Feature::NoStatistics),
        (open.flatten, Feature::Flatten),
        (!open.parameters.is_empty(), Feature::Parameters),
        (open.transport.is_some(), Feature::Transports),
        (open.configuration.is_some(), Feature::ConfigurationFiles),
    ])
    .collect()
}

pub(super) fn of_operation(operation: &WriteOperation) -> Vec<Feature> {
    match operation {
        WriteOperation::Attribute(set) => used([
            (true, Feature::Attributes),
            (set.modifiable, Feature::ModifiedAttributes),
            (set.attribute.value.shape == [0], Feature::EmptyAttributes),
        ])
        .chain(of_array(&set.attribute.value))
        .collect(),
        WriteOperation::Put { put, mode, overload } => of_buffer(&put.buffer)
            .chain(of_placement(&put.placement))
            .chain(put.operator.map(|operator| of_operator(operator.name)))
            .chain(matches!(mode, Mode::Span | Mode::FilledSpan).then_some(Feature::Spans))
            .chain(of_overload(*overload))
            .collect(),
        WriteOperation::PutSequence(_) => vec![Feature::LargeBlocks],
        WriteOperation::PerformPuts => Vec::new(),
        WriteOperation::Flush => vec![Feature::Flush],
        WriteOperation::EnsureStep => vec![Feature::StepState],
        WriteOperation::Define(definition) => of_type(definition.element).into_iter().collect(),
        WriteOperation::Remove { .. } => vec![Feature::RemoveVariables],
        WriteOperation::Derive { .. } => vec![Feature::DerivedVariables],
    }
}

pub(super) fn of_overload(overload: Overload) -> Option<Feature> {
    match overload {
        Overload::Pointer => None,
        Overload::Value | Overload::Vector => Some(Feature::Overloads),
        Overload::Selection => Some(Feature::SelectionObjects),
    }
}

pub(super) fn of_buffer(buffer: &Buffer) -> impl Iterator<Item = Feature> {
    let kind = buffer.view.as_ref().map(|view| view.kind);
    used([
        (kind == Some(Strides::Ghost), Feature::GhostCells),
        (kind.is_some_and(|kind| kind != Strides::Ghost), Feature::Strides),
        (buffer.memory == Memory::Cuda, Feature::Cuda),
    ])
    .chain(of_array(&buffer.array))
}

pub(super) fn of_array(array: &Array) -> Option<Feature> {
    match array.element {
        Type::String if str::from_utf8(&array.bytes).is_err() => Some(Feature::RawStrings),
        element => of_type(element),
    }
}

pub(super) fn of_type(element: Type) -> Option<Feature> {
    match element {
        Type::C64 | Type::C128 => Some(Feature::Complex),
        Type::String => Some(Feature::Strings),
        Type::LongDouble => Some(Feature::LongDouble),
        _ => None,
    }
}

pub(super) fn of_placement(placement: &Placement) -> Option<Feature> {
    match placement {
        Placement::GlobalValue | Placement::GlobalArray { .. } => None,
        Placement::LocalValue => Some(Feature::LocalValues),
        Placement::LocalArray => Some(Feature::LocalArrays),
        Placement::JoinedArray { .. } => Some(Feature::JoinedArrays),
    }
}

pub(super) fn of_operator(name: OperatorName) -> Feature {
    match name {
        OperatorName::Bzip2 => Feature::Bzip2,
        OperatorName::Blosc => Feature::Blosc,
        OperatorName::Png => Feature::Png,
        OperatorName::Zfp => Feature::Zfp,
    }
}
