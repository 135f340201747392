//! One step of `md.0`: a table of lengths, then the records (`docs/spec/metadata.md`).

use crate::bytes::{Cursor, Encode};
use crate::{Result, Rule};

/// The lengths of a step's records: one variable record per rank, then as many attribute slots.
#[derive(Clone, Debug)]
pub struct StepTable {
    /// Where each record starts, counted from the start of the step, and where the last one ends.
    bounds: Vec<u64>,
}

impl StepTable {
    /// The bytes that the table takes at the start of a step.
    pub fn length(ranks: usize) -> u64 {
        8 + 16 * ranks as u64
    }

    /// `step` holds at least the table of a step that the index says is `length` bytes long.
    pub fn decode(step: Cursor<'_>, length: u64, ranks: usize) -> Result<Self> {
        let start = step.citing(Rule::StepTable);
        let mut table = start;
        let own_length = table.u64("the step's length")?.saturating_add(8);
        if own_length != length {
            let message = format!("it claims {own_length} bytes, where the index says {length}");
            return Err(start.error(message));
        }
        let lengths = table.take_items(ranks as u64, 16, "the table of record lengths")?.words();
        let mut bounds = Vec::with_capacity(lengths.len() + 1);
        let mut end = Self::length(ranks);
        bounds.push(end);
        for record_length in lengths {
            end = end.saturating_add(record_length);
            bounds.push(end);
        }
        if end != length {
            return Err(start.error(format!("its records fill {end} bytes, not its {length}")));
        }
        Ok(Self { bounds })
    }

    /// Decodes the table of a whole step with no index to go by, if it is one for any rank count.
    pub fn recognize(step: Cursor<'_>) -> Option<Self> {
        let (mut words, mut filled, mut ranks) = (step.words().skip(1), 8u64, 0);
        while filled < step.len() {
            filled =
                filled.checked_add(words.next()?)?.checked_add(words.next()?)?.checked_add(16)?;
            ranks += 1;
        }
        Self::decode(step, step.len(), ranks).ok().filter(|_| ranks > 0)
    }

    pub fn ranks(&self) -> usize {
        self.bounds.len() / 2
    }

    /// The table that goes before these padded records. An empty one is an unused attribute slot.
    pub fn encode(records: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let lengths = records.iter().map(|record| record.as_ref().len() as u64);
        let mut table = Vec::with_capacity(8 + 8 * records.len());
        table.put_u64(lengths.clone().map(|length| 8 + length).sum());
        lengths.for_each(|length| table.put_u64(length));
        table
    }

    pub fn variable_record<'a>(&self, step: Cursor<'a>, rank: usize) -> Result<Cursor<'a>> {
        self.record(step, rank)
    }

    /// Where a rank's variable record starts, counted from the start of the step.
    pub fn variable_record_offset(&self, rank: usize) -> u64 {
        self.bounds[rank]
    }

    pub fn attribute_record<'a>(&self, step: Cursor<'a>, slot: usize) -> Result<Cursor<'a>> {
        self.record(step, self.ranks() + slot)
    }

    /// Whether every record's length is a multiple of 8, as ADIOS2 needs.
    pub fn is_padded(&self) -> bool {
        self.bounds.iter().all(|bound| bound % 8 == 0)
    }

    fn record<'a>(&self, step: Cursor<'a>, number: usize) -> Result<Cursor<'a>> {
        let (start, end) = (self.bounds[number], self.bounds[number + 1]);
        step.citing(Rule::RecordHeader).skip(start, "a record")?.take(end - start, "a record")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FileName;
    use crate::testing::{cursor, hex, refusals};

    #[test]
    fn the_table_cuts_a_step_into_records() {
        let records: [&[u8]; 4] = [b"rank0...", b"rank1...........", b"", b"slot1..."];
        let bytes = [StepTable::encode(&records), records.concat()].concat();
        let decode = |bytes: &[u8]| StepTable::decode(cursor(bytes, FileName::Metadata), 72, 2);
        let (table, step) = (decode(&bytes).unwrap(), cursor(&bytes, FileName::Metadata));
        assert_eq!(table.variable_record(step, 1).unwrap().rest(), records[1]);
        assert_eq!(table.attribute_record(step, 1).unwrap().rest(), records[3]);
        assert!(table.is_padded());
        assert_eq!(StepTable::recognize(step).map(|table| table.ranks()), Some(2));
        insta::assert_snapshot!(
            hex(&bytes) + &refusals(&bytes, &[(0, &[72]), (8, &[16]), (8, &[255; 8])], decode)
        );
    }
}
