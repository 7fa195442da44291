//! The files of a git revision, at the paths that they have in the work tree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Cursor, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::git::{Blobs, Repository, SUBMODULE_MODE};
use super::storage::{Disk, Entry, Kind, Opened, Storage};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::{absolute, display_path};

/// The number of symbolic links that Linux follows in one path.
const MOST_LINKS: usize = 40;
const DIRECTORY_MODE: &str = "040000";
const SYMLINK_MODE: &str = "120000";

/// What git does not track in this repository, such as another checkout within it or a file
/// outside it, is read from the disk.
pub struct Revision {
    root: PathBuf,
    items: HashMap<PathBuf, Item>,
    /// A blob reader for the repository, and one for each submodule. `Item::File::store` indexes this.
    blobs: Vec<Blobs>,
    /// The submodules of the work tree. If the revision lacks one, the change added it, so it must
    /// not be read from the disk as an unrelated checkout would be.
    submodules: HashSet<PathBuf>,
    /// What has changed since the revision, and is not in the work tree to be compared.
    pub absent_changes: Vec<PathBuf>,
    first_loss: OnceLock<Diagnostic>,
}

enum Item {
    File {
        id: String,
        store: usize,
    },
    Link {
        target: PathBuf,
    },
    Directory {
        children: Vec<PathBuf>,
    },
    /// A submodule whose clone lacks this commit.
    Unfetched {
        commit: String,
    },
}

/// Where a path leads, once its links are followed.
enum Found<'a> {
    Tracked(PathBuf, &'a Item),
    OnDisk(PathBuf),
}

impl Item {
    fn kind(&self) -> Kind {
        match self {
            Self::File { .. } => Kind::File,
            Self::Link { .. } => Kind::Link,
            Self::Directory { .. } | Self::Unfetched { .. } => Kind::Directory,
        }
    }
}

impl Revision {
    pub fn open(repository: &Repository, commit: &str) -> io::Result<Self> {
        let mut revision = Self {
            root: repository.root.clone(),
            items: HashMap::new(),
            blobs: Vec::new(),
            submodules: HashSet::new(),
            absent_changes: Vec::new(),
            first_loss: OnceLock::new(),
        };
        revision.add_tree(repository, commit)?;
        Ok(revision)
    }

    fn add_tree(&mut self, repository: &Repository, commit: &str) -> io::Result<()> {
        let store = self.blobs.len();
        self.blobs.push(repository.blobs()?);
        self.add(repository.root.clone(), Item::Directory { children: Vec::new() });
        let mut absent = self.absent_from_work_tree(repository)?;
        for entry in repository.entries(commit)? {
            let path = repository.root.join(&entry.path);
            // A file outside a sparse checkout is hidden from the base too, or it would seem to be removed.
            if let Some(id_today) = absent.remove(&entry.path) {
                self.absent_changes.extend((id_today != entry.id).then_some(path));
                continue;
            }
            match entry.mode.as_str() {
                DIRECTORY_MODE => self.add(path, Item::Directory { children: Vec::new() }),
                SYMLINK_MODE => {
                    let target = self.blobs[store]
                        .read(&entry.id)
                        .map_err(|cause| io::Error::other(lost_file(&path, &cause)))?;
                    self.add(path, Item::Link { target: String::from_utf8_lossy(&target).into_owned().into() });
                }
                SUBMODULE_MODE if Repository::is_at(&path) => {
                    let submodule = Repository { root: path };
                    match submodule.commit_of(&entry.id) {
                        Ok(Some(commit)) => self.add_tree(&submodule, &commit)?,
                        _ => self.add(submodule.root, Item::Unfetched { commit: entry.id }),
                    }
                }
                // The change removes the submodule, and with it the means to read it.
                SUBMODULE_MODE => self.absent_changes.push(path),
                _ => self.add(path, Item::File { id: entry.id, store }),
            }
        }
        self.absent_changes.extend(absent.into_keys().map(|added| repository.root.join(added)));
        Ok(())
    }

    /// The id of each file outside a sparse checkout, and of each submodule that is not checked out.
    fn absent_from_work_tree(&mut self, repository: &Repository) -> io::Result<BTreeMap<String, String>> {
        let mut absent = BTreeMap::new();
        for (name, entry) in repository.submodules_and_skipped_files()? {
            let path = repository.root.join(&name);
            if entry.is_submodule && Repository::is_at(&path) {
                self.submodules.insert(path);
            } else if entry.is_submodule || (entry.is_skipped && path.symlink_metadata().is_err()) {
                absent.insert(name, entry.id);
            }
        }
        Ok(absent)
    }

    /// Records the first file that could not be read, and returns the error for the caller.
    fn record_loss(&self, loss: Diagnostic) -> io::Error {
        io::Error::other(self.first_loss.get_or_init(|| loss).problem.clone())
    }

    fn add(&mut self, path: PathBuf, item: Item) {
        if let Some(Item::Directory { children }) = path.parent().and_then(|parent| self.items.get_mut(parent)) {
            children.push(path.clone());
        }
        self.items.insert(path, item);
    }

    fn is_other_checkout(&self, path: &Path) -> bool {
        !self.items.contains_key(path) && !self.submodules.contains(path) && Repository::is_at(path)
    }

    /// Follows the symbolic links in `path`, as they are in the revision.
    fn find(&self, path: &Path) -> io::Result<Found<'_>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let nearest = path.ancestors().find_map(|ancestor| Some((ancestor, self.items.get(ancestor)?)));
            let Some((tracked, item)) = nearest.filter(|_| path.starts_with(&self.root)) else {
                return Ok(Found::OnDisk(path));
            };
            let rest = path.strip_prefix(tracked).unwrap_or(&path);
            if let Item::Link { target } = item {
                path = absolute(&tracked.with_file_name(target).join(rest));
            } else if let Item::Unfetched { commit } = item {
                let help = format!("run `git -C {} fetch --depth=1 origin {commit}`", display_path(tracked));
                return Err(self.record_loss(
                    Diagnostic::in_file(tracked, "this submodule lacks the commit that the base has").help(help),
                ));
            } else if tracked == path {
                return Ok(Found::Tracked(path, item));
            } else if rest.iter().next().is_some_and(|name| self.is_other_checkout(&tracked.join(name))) {
                return Ok(Found::OnDisk(path));
            } else {
                return Err(ErrorKind::NotFound.into());
            }
        }
        Err(io::Error::other("a loop"))
    }
}

fn lost_file(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::in_file(path, format!("the base's copy of this file cannot be read, as {cause}"))
        .help("a partial clone must be able to fetch it; let git reach the remote, or clone without --filter or sparse-checkout")
}

impl Storage for Revision {
    fn first_loss(&self) -> Option<Diagnostic> {
        self.first_loss.get().cloned()
    }

    fn kind(&self, path: &Path) -> io::Result<Kind> {
        match self.find(path)? {
            Found::Tracked(_, item) => Ok(item.kind()),
            Found::OnDisk(path) => Disk.kind(&path),
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = match self.find(directory)? {
            Found::Tracked(real, Item::Directory { children }) => {
                let mut entries = Disk.list(&real).unwrap_or_default();
                entries.retain(|entry| entry.kind == Kind::Directory && self.is_other_checkout(&entry.path));
                entries.extend(children.iter().map(|path| Entry { path: path.clone(), kind: self.items[path].kind() }));
                entries
            }
            Found::Tracked(..) => return Err(ErrorKind::NotADirectory.into()),
            Found::OnDisk(real) => Disk.list(&real)?,
        };
        for entry in &mut entries {
            entry.path = directory.join(entry.path.file_name().unwrap_or_default());
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        match self.find(path)? {
            Found::Tracked(_, Item::File { id, store }) => {
                let bytes = self.blobs[*store].read(id).map_err(|cause| match cause.kind() {
                    ErrorKind::FileTooLarge => cause,
                    _ => self.record_loss(lost_file(path, &cause)),
                })?;
                Ok(Opened { size: bytes.len() as u64, reader: Box::new(Cursor::new(bytes)) })
            }
            Found::Tracked(..) => Err(ErrorKind::IsADirectory.into()),
            Found::OnDisk(path) => Disk.open(&path),
        }
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        match self.find(path)? {
            Found::Tracked(real, _) => Ok(real),
            Found::OnDisk(path) => Disk.real_path(&path),
        }
    }
}
