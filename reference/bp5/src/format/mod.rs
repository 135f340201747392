pub mod bytes;
pub mod directory;
