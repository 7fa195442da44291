//! Kubernetes itself: objects, workloads, quantities and labels, as of [`VERSION`].

mod decode;
mod heading;
mod host_port;
mod incomplete;
pub mod label;
mod object;
mod pod;
mod pod_count;
mod predicted;
mod quantity;
pub mod usage;
mod workload;

pub use decode::{Problem, decode, unknown_keys};
pub use heading::{Heading, headings, mentions_kind};
pub use host_port::{HostPort, WrittenPort};
pub use object::{Addon, NonObject, Object, ObjectId, StaticPod, looks_secret, objects_in};
pub use pod::{CPU_AND_MEMORY, Container, Pod, Role};
pub use pod_count::PodCount;
pub use predicted::Prediction;
pub use quantity::Quantity;
pub use workload::{Scheduling, Workload};

/// The release whose types and validation addonlint follows.
pub const VERSION: &str = "1.34";

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// The fields of a pod that choose its nodes.
pub const SCHEDULING_FIELDS: [&str; 3] = ["nodeSelector", "affinity", "tolerations"];
