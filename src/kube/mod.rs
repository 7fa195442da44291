//! Kubernetes itself: objects, workloads, quantities and labels, as of [`VERSION`].

mod decode;
pub mod label;
mod object;
mod pod;
mod quantity;
mod workload;

pub use decode::Problem;
pub use object::{Addon, NonObject, Object, ObjectId, StaticPod, looks_secret, objects_in};
pub use pod::{CPU_AND_MEMORY, Container, Pod, Role};
pub use quantity::Quantity;
pub use workload::{Scheduling, Workload};

/// The release whose types and validation addonlint follows.
pub const VERSION: &str = "1.34";

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
