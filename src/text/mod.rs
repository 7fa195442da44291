//! Files as text: reading and decoding them, naming them, and positions within them.

mod encoding;
mod inputs;
mod paths;
mod place;
mod write;

pub use encoding::{Encoding, decode, lossy, read_bytes, read_limited, read_text};
pub use inputs::{forget_input, is_input, note_input};
pub use paths::{absolute, display_path, relative_to, repository_root, slashed, within_project};
pub use place::{Origin, Place, Position, Span, Text, line_bounds};
pub use write::{write_atomically, write_new};
