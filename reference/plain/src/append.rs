//! Taking over a dataset (`commit.md`, "Append").

use std::path::Path;

use bp5_format::index::ACTIVE_FLAG_OFFSET;
use bp5_format::segments::NO_DATA;
use bp5_format::{ByteOrder, Error, FileName, Result, Rule};

use crate::files::Files;
use crate::{Options, Reader, Writer, no_operators};

impl Writer {
    /// Adds steps after the first `keep`, or after all. A refusal changes nothing.
    pub fn append(path: impl AsRef<Path>, options: Options, keep: Option<usize>) -> Result<Self> {
        let files = Files(path.as_ref().to_owned());
        let is_empty = |&file: &FileName| files.length(file).is_ok_and(|length| length == 0);
        if keep == Some(0) || (keep.is_none() && files.list()?.iter().all(is_empty)) {
            return Self::create(path, options);
        }
        let mut reader = Reader::open(&path, no_operators)?;
        // Steps are kept as they are stored, however readers are to show them.
        reader.header.flatten_steps = false;
        if (reader.header.byte_order, reader.header.array_order)
            != (ByteOrder::Little, options.array_order)
        {
            let message = "the dataset has another byte order or array order than this writer";
            return Err(Error::invalid(Rule::Append, message));
        }
        let kept = keep.unwrap_or(reader.steps.len());
        let Some(last) = reader.steps.get(kept.wrapping_sub(1)) else {
            let message = format!("cannot append after step {kept} of {}", reader.steps.len());
            return Err(Error::invalid(Rule::AppendAfter, message));
        };
        let ends =
            [(FileName::Index, last.extent.end), (FileName::Metadata, last.record.metadata.end)];
        for (file, end) in ends {
            if keep.is_none() && files.length(file)? > end {
                let message = "the file goes on after the last step; say how many steps to keep";
                return Err(Error::damaged(Rule::AppendToDamage, message).at(file, end));
            }
        }
        let mut writer = Self::new(path.as_ref(), options, Vec::new())?;
        writer.inherit(&reader, kept)?;

        // The index is cut first, so that it never refers to bytes that are gone.
        files.write(FileName::Index, ACTIVE_FLAG_OFFSET, &[1])?;
        ends.into_iter().try_for_each(|(file, end)| files.cut(file, end))?;
        let last_whole = reader.entries().map_while(Result::ok).last();
        files.cut(FileName::Layouts, last_whole.map_or(0, |(_, it)| it.offset() + it.len()))?;
        for file in files.list()? {
            if let FileName::Data(number) = file
                && let Some(discarded) = reader.data_start(number, kept)
            {
                files.cut(file, discarded.min(files.length(file)?))?;
            }
        }
        Ok(writer)
    }

    /// Learns what each name is. The kept steps must be whole, or new bytes would pass for theirs.
    fn inherit(&mut self, reader: &Reader, kept: usize) -> Result<()> {
        for step in 0..kept {
            for (name, variable) in reader.variables(step)? {
                for block in &variable.blocks {
                    let is_empty = block.value.is_some() || block.count.contains(&0);
                    if !is_empty && block.location != NO_DATA {
                        reader.locate(&variable, block)?;
                    }
                    self.signatures
                        .insert(name.clone(), variable.declaration.signature(block.count.len()));
                }
            }
        }
        let attributes = reader.attributes(kept - 1)?.into_iter();
        self.attribute_types.extend(attributes.map(|(name, it)| (name, it.element_type())));
        Ok(())
    }
}
