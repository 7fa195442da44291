//! Bounds on input, far above real use. `docs/input.md` lists them for users.

pub const FILE_BYTES: u64 = 256 << 20;
pub const NESTING_DEPTH: usize = 200;
pub const NODES_PER_DOCUMENT: usize = 20_000_000;
/// Aliases may multiply a document by this much. go-yaml refuses more than about the same.
pub const ALIAS_GROWTH: usize = 100;
pub const ALIASED_NODES_PER_FILE: usize = 2_000_000;
pub const INVENTORY_HOSTS: usize = 100_000;
/// By how much the process may grow during one call of a script.
pub const SCRIPT_BYTES: usize = 128 << 20;
/// A script can nest values without end, and dropping them recurses. With this much stack, the
/// script hits [`SCRIPT_BYTES`] before that drop can overflow. The OS commits only the pages that
/// are used.
pub const STACK_BYTES: usize = SCRIPT_BYTES * 3 / 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("over the file size limit of {} MiB", FILE_BYTES >> 20)]
    FileSize,
    #[error("over the nesting depth limit of {NESTING_DEPTH}")]
    Nesting,
    #[error("over the document size limit of {NODES_PER_DOCUMENT} keys and values")]
    Nodes,
    #[error(
        "over the alias expansion limit ({ALIAS_GROWTH} times the document, \
         {ALIASED_NODES_PER_FILE} values in a file)"
    )]
    Aliases,
    #[error("over the inventory size limit of {INVENTORY_HOSTS} hosts")]
    Hosts,
}
