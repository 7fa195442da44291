//! Text with positions, and the names of the files that hold it.

mod excerpt;
mod hunks;
pub mod opaque;
mod paths;
mod place;
pub mod placeholder;
pub mod secret;

pub use excerpt::{Text, line_bounds};
pub use hunks::{Hunk, hunks};
pub use paths::{
    absolute, display_path, project_root, relative_to, repository_root, slashed, up_to_repository_root,
    within_its_project, within_project,
};
pub use place::{Place, Position, Span};
