//! What a call gave, as a reply of the protocol.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use postcard::from_bytes;

use super::call::{BufferCall, Call, TYPE_NAMES, VariableCall};
use crate::adapters::swap_with_native;
use crate::protocol::{Array, Attribute, BlockEntry, Reply, Request, Type, VariableEntry};

/// The type's name, the shape, and the elements in this host's byte order.
type SentArray = (String, Vec<usize>, Vec<u8>);

/// The reply to a request whose calls have all succeeded.
pub(super) fn reply(request: &Request, answers: Vec<(&Call, Vec<u8>)>) -> Result<Reply> {
    match request {
        Request::WriteStep { .. } | Request::WriteOperations { .. } => Ok(Reply::Done),
        Request::ReadOperations { .. } => {
            // Deferred gets end out of turn, but their buffers are numbered in turn.
            let mut arrays = BTreeMap::new();
            for (call, answer) in answers {
                if let Call::Buffer { number, call: BufferCall::Content } = call {
                    arrays.insert(number, array(from_bytes(&answer)?)?);
                }
            }
            Ok(Reply::Arrays { arrays: arrays.into_values().collect() })
        }
        _ => answers.last().map_or(Ok(Reply::Done), |(call, answer)| of_call(call, answer)),
    }
}

fn of_call(call: &Call, answer: &[u8]) -> Result<Reply> {
    Ok(match call {
        Call::BeginStep { .. } => Reply::Step { status: from_bytes(answer)? },
        Call::Steps => Reply::Count { steps: from_bytes(answer)? },
        Call::AvailableVariables { .. } => {
            let entry = |(name, steps)| VariableEntry { name: text(name), steps };
            let sent: Vec<_> = from_bytes(answer)?;
            Reply::Variables { variables: sent.into_iter().map(entry).collect() }
        }
        Call::AvailableAttributes => {
            let entry = |(name, value)| Ok(Attribute { name: text(name), value: array(value)? });
            let sent: Vec<_> = from_bytes(answer)?;
            Reply::Attributes { attributes: sent.into_iter().map(entry).collect::<Result<_>>()? }
        }
        Call::Variable { call: VariableCall::Shape { .. }, .. } => {
            let (name, shape) = from_bytes(answer)?;
            Reply::Description { element: element(name)?, shape }
        }
        Call::Variable { call: VariableCall::BlocksInfo { .. }, .. } => {
            let entry = |(start, count): (Vec<u64>, _)| BlockEntry {
                start: (!start.is_empty()).then_some(start),
                count,
            };
            let sent: Vec<_> = from_bytes(answer)?;
            Reply::Blocks { blocks: sent.into_iter().map(entry).collect() }
        }
        Call::Variable {
            call: VariableCall::MinMax | VariableCall::BlockMinMax { .. }, ..
        } => Reply::Statistics { bounds: Some(array(from_bytes(answer)?)?) },
        Call::Buffer { call: BufferCall::Content, .. } => {
            Reply::Array { array: array(from_bytes(answer)?)? }
        }
        Call::Buffer { call: BufferCall::Digest, .. } => {
            Reply::Digest { digest: format!("{:016x}", from_bytes::<u64>(answer)?) }
        }
        _ => Reply::Done,
    })
}

fn array((name, shape, mut bytes): SentArray) -> Result<Array> {
    let element = element(&name)?;
    swap_with_native(element, &mut bytes);
    Ok(Array { element, shape, bytes })
}

fn element(name: &str) -> Result<Type> {
    let found = TYPE_NAMES.iter().find(|(_, known)| *known == name);
    found.map(|(element, _)| *element).with_context(|| format!("there is no type {name:?}"))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
