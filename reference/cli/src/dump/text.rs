//! Values as text that `numpy.loadtxt` and gnuplot read: a comment, then one line per row.

use std::fmt::Write;
use std::io::{self, IsTerminal};
use std::ops::Range;

use anyhow::Result;
use bp5::{Reader, Value};

use super::{Dump, Piece};
use crate::progress::Progress;
use crate::terminal::{Terminal, printable};
use crate::words::{self, Folded};
use crate::{Status, is_damage};

/// Goes on past a damaged step, and tells of those at the end.
pub fn print(
    dump: &Dump,
    reader: &Reader,
    steps: Range<usize>,
    out: &mut Terminal,
) -> Result<Status> {
    let (mut damage, mut is_found) = (Folded::new(), false);
    let mut progress = (!io::stdout().is_terminal()).then(|| Progress::new("dumping"));
    let mut done = 0;
    for (step, variable) in dump.occurrences(reader, steps.clone()) {
        is_found = true;
        let mut advance = |bytes| {
            done += bytes as u64;
            progress.iter_mut().for_each(|bar| bar.show(step, reader.step_count(), done));
        };
        let printed = variable.and_then(|variable| {
            let mut pieces = dump.pieces(&variable, reader.byte_order());
            pieces.try_for_each(|piece| print_piece(step, &piece?, out, &mut advance))
        });
        match printed {
            Err(error) if is_damage(&error) => damage.add((), Some(step), error),
            printed => printed?,
        }
        if !out.is_open() {
            break;
        }
    }
    drop(progress);
    if !is_found {
        return Err(dump.not_found(reader, steps));
    }
    let status = Status::flawed_if(!damage.is_empty());
    let advice = (!damage.is_empty()).then(|| words::ASK_CHECK.to_owned());
    damage.lines().chain(advice).for_each(|line| out.complain(line));
    Ok(status)
}

fn print_piece(
    step: usize,
    piece: &Piece<'_>,
    out: &mut Terminal,
    advance: &mut dyn FnMut(usize),
) -> Result<()> {
    let block = piece.block.map_or(String::new(), |block| format!(", block {block}"));
    let (start, shape) = (&piece.region.start, words::shape(&piece.region.count));
    let at = if start.iter().any(|&at| at > 0) { format!(" at {start:?}") } else { String::new() };
    // The title waits for the first values, so that a step which cannot be read prints nothing.
    let mut text = format!("# step {step}{block}: {shape}{at}\n");

    if let Some(strings) = piece.strings()? {
        out.verbatim(&text);
        strings.iter().for_each(|string| out.line(string));
        return Ok(());
    }
    let mut extents = piece.region.count.iter().rev();
    let row = extents.next().copied().unwrap_or(1);
    let plane = extents.next().map_or(u64::MAX, |rows| rows.saturating_mul(row));
    let mut done = 0;
    for tile in piece.tiles() {
        let tile = tile?;
        for cell in tile.chunks_exact(piece.cell_size()) {
            if done > 0 && done % plane == 0 {
                text.push('\n');
            }
            spell_cell(piece, cell, &mut text)?;
            done += 1;
            text.push(if done % row == 0 { '\n' } else { ' ' });
            out.verbatim(&text);
            text.clear();
            if !out.is_open() {
                return Ok(());
            }
        }
        advance(tile.len());
    }
    out.verbatim(&text);
    Ok(())
}

fn spell_cell(piece: &Piece<'_>, cell: &[u8], text: &mut String) -> Result<()> {
    let is_struct = piece.members.first().is_none_or(|member| member.name.is_some());
    text.extend(is_struct.then_some('{'));
    for (number, member) in piece.members.iter().enumerate() {
        if let Some(name) = &member.name {
            write!(text, "{}{}: ", if number > 0 { ", " } else { "" }, printable(name))?;
        }
        text.extend(member.count.map(|_| '['));
        for (number, value) in piece.values(member, cell).enumerate() {
            text.extend((number > 0).then_some(", "));
            match value? {
                Value::C64(number) => write!(text, "{:?}{}j", number.re, signed(number.im)),
                Value::C128(number) => write!(text, "{:?}{}j", number.re, signed(number.im)),
                value => write!(text, "{value}"),
            }?;
        }
        text.extend(member.count.map(|_| ']'));
    }
    text.extend(is_struct.then_some('}'));
    Ok(())
}

/// The `+` flag would leave NaN without a sign.
fn signed(number: impl std::fmt::Debug) -> String {
    let text = format!("{number:?}");
    if text.starts_with('-') { text } else { format!("+{text}") }
}
