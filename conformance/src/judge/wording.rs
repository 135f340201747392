//! Requests, replies and elements in words.

use crate::model::{Number, parts};
use crate::protocol::{Access, Array, BlockEntry, Get, Reply, Request, StepStatus, Target, Type};

/// The most characters of a name or a string that a message shows.
const LONGEST_TEXT: usize = 60;
/// The most elements of an array that a message shows.
const LONGEST_LIST: usize = 6;

pub(crate) fn question(request: &Request) -> String {
    match request {
        Request::OpenWriter(open) if open.append => "opening to append".into(),
        Request::OpenWriter(_) => "opening to write".into(),
        Request::WriteStep { .. } | Request::WriteOperations { .. } => "writing a step".into(),
        Request::CloseWriter { .. } => "closing the writer".into(),
        Request::OpenReader { access: Access::Steps, .. } => "opening to read step by step".into(),
        Request::OpenReader { access: Access::Random, .. } => "opening for random access".into(),
        Request::NextStep { .. } => "entering the next step".into(),
        Request::CountSteps => "counting the steps".into(),
        Request::Variables => "listing the variables".into(),
        Request::Attributes => "listing the attributes".into(),
        Request::Describe(of) => format!("the type and shape of {}", target(of, None)),
        Request::Blocks(of) => format!("the blocks of {}", target(of, None)),
        Request::ListedShape(of) => format!("the shape listed with {}", target(of, None)),
        Request::Statistics { target: of, block } => {
            format!("the statistics of {}", target(of, *block))
        }
        Request::Get(get) | Request::Digest(get) => reading(get),
        Request::ReadOperations { .. } => match &request.gets()[..] {
            [only] => reading(only),
            [first, others @ ..] => format!("{}, and {} more", reading(first), others.len()),
            [] => "reading nothing".into(),
        },
        Request::CloseReader => "closing the reader".into(),
    }
}

pub(crate) fn reading(get: &Get) -> String {
    let mut words = format!("reading {}", target(&get.target, get.block));
    let details = [
        get.steps.map(|steps| format!(", {steps} steps")),
        get.field.as_deref().map(|field| format!(", member {}", name(field))),
        get.region.as_ref().map(|region| format!(", {:?} at {:?}", region.count, region.start)),
        get.into.as_ref().map(|buffer| format!(", into a buffer of {:?}", buffer.array.shape)),
    ];
    words.extend(details.into_iter().flatten());
    words
}

fn target(target: &Target, block: Option<usize>) -> String {
    let step = target.step.map(|step| format!(", its step {step}"));
    let block = block.map(|block| format!(", block {block}"));
    [Some(name(&target.variable)), step, block].into_iter().flatten().collect()
}

pub(super) fn reply(reply: &Reply) -> String {
    match reply {
        Reply::Count { steps } => steps.to_string(),
        Reply::Description { element, shape: Some(shape) } => format!("{element} {shape:?}"),
        Reply::Description { element, shape: None } => format!("{element} with no shape"),
        Reply::Statistics { bounds: None } => "unknown".into(),
        Reply::Statistics { bounds: Some(found) } | Reply::Array { array: found } => array(found),
        Reply::Arrays { arrays } => arrays.iter().map(array).collect::<Vec<_>>().join(" and "),
        Reply::Digest { digest } => format!("digest {}", name(digest)),
        _ => "an answer".into(),
    }
}

pub(super) fn status(status: StepStatus) -> String {
    match status {
        StepStatus::Ready => "there".into(),
        StepStatus::NotReady => "yet to come".into(),
        StepStatus::End => "past the end".into(),
    }
}

pub(super) fn block(BlockEntry { start, count }: &BlockEntry) -> String {
    start.as_ref().map_or(format!("{count:?}"), |start| format!("{count:?} at {start:?}"))
}

fn array(array: &Array) -> String {
    let all = array.elements();
    let shown = all.iter().take(LONGEST_LIST).map(|bytes| element(array.element, bytes));
    let more = (all.len() > LONGEST_LIST).then(|| "...".to_owned());
    format!("[{}]", shown.chain(more).collect::<Vec<_>>().join(", "))
}

/// Where element number `index` of the memory lies.
pub(super) fn position(shape: &[usize], index: usize) -> String {
    match shape {
        [] => "the value".into(),
        [_] => format!("element {index}"),
        _ => format!("element {index} of {shape:?} in memory order"),
    }
}

pub(crate) fn element(element: Type, bytes: &[u8]) -> String {
    let number = |number: Number| match number {
        Number::Integer(integer) => integer.to_string(),
        Number::Real(real) if real.is_nan() => format!("NaN ({})", const_hex::encode(bytes)),
        Number::Real(real) if matches!(element, Type::F32 | Type::C64) => {
            format!("{:?}", real as f32)
        }
        Number::Real(real) => format!("{real:?}"),
    };
    match parts(element, bytes)[..] {
        [one] => number(one),
        [real, imaginary] => format!("({}, {})", number(real), number(imaginary)),
        _ => name(&String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes))),
    }
}

pub(super) fn name(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{:?}... ({} bytes)", &text[..end], text.len()),
        None => format!("{text:?}"),
    }
}
