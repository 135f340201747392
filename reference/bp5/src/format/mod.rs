pub mod bytes;
pub mod directory;
pub mod payload;
