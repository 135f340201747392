//! The files of a dataset (`directory.md`), with errors that say which file and where.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use bp5_format::{Error, FileName, Result, Rule, limits};

#[derive(Debug)]
pub struct Files(pub PathBuf);

impl Files {
    pub fn length(&self, file: FileName) -> Result<u64> {
        self.with(file, 0, false, |opened| Ok(opened.metadata()?.len()))
    }

    /// Fails unless the file holds these bytes.
    pub fn require(&self, file: FileName, bytes: &Range<u64>, rule: Rule) -> Result<()> {
        let length = self.length(file)?;
        if bytes.end > length {
            let message = format!("the file ends here, but the bytes {bytes:?} are needed");
            return Err(Error::damaged(rule, message).at(file, length));
        }
        Ok(())
    }

    /// Reads bytes that the file is known to hold.
    pub fn read(&self, file: FileName, bytes: Range<u64>) -> Result<Vec<u8>> {
        let mut out = limits::zeros(bytes.end - bytes.start, "reading")?;
        self.with(file, bytes.start, false, |opened| opened.read_exact(&mut out))?;
        Ok(out)
    }

    pub fn read_all(&self, file: FileName) -> Result<Vec<u8>> {
        self.read(file, 0..self.length(file)?)
    }

    pub fn write(&self, file: FileName, offset: u64, bytes: &[u8]) -> Result<()> {
        self.with(file, offset, true, |opened| opened.write_all(bytes))
    }

    /// Adds to the end of a file, which need not exist yet, and says where that was.
    pub fn append(&self, file: FileName, bytes: &[u8]) -> Result<Range<u64>> {
        let end = self.with(file, 0, true, |opened| Ok(opened.metadata()?.len()))?;
        self.write(file, end, bytes)?;
        Ok(end..end + bytes.len() as u64)
    }

    pub fn cut(&self, file: FileName, length: u64) -> Result<()> {
        self.with(file, length, true, |opened| opened.set_len(length))
    }

    /// Makes the folder if need be, and lists the files in it that belong to the format.
    pub fn list(&self) -> Result<Vec<FileName>> {
        let list = || {
            fs::create_dir_all(&self.0)?;
            let entries = fs::read_dir(&self.0)?.collect::<io::Result<Vec<_>>>()?;
            Ok(entries.iter().filter_map(|it| FileName::parse(it.file_name().to_str()?)).collect())
        };
        list().map_err(|cause| Error::io(format_args!("list {:?}", self.0), cause))
    }

    pub fn remove(&self, file: FileName) -> Result<()> {
        fs::remove_file(self.0.join(file.to_string()))
            .map_err(|cause| Error::io("remove the file", cause).at(file, 0))
    }

    fn with<T>(
        &self,
        file: FileName,
        offset: u64,
        writes: bool,
        work: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> Result<T> {
        let path = self.0.join(file.to_string());
        let done = File::options().read(true).write(writes).create(writes).open(&path).and_then(
            |mut opened| opened.seek(SeekFrom::Start(offset)).and_then(|_| work(&mut opened)),
        );
        let explain = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => {
                Error::damaged(Rule::Directory, format!("there is no {path:?}"))
            }
            _ => Error::io(if writes { "write" } else { "read" }, cause),
        };
        done.map_err(|cause| explain(cause).at(file, offset))
    }
}
