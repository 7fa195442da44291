/// Parsing is mostly small allocations, at which system allocators, and musl's above all, are slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    addonlint::run()
}
