//! The files of a git revision, at the paths that they have in the work tree.

use std::collections::HashMap;
use std::io::{self, Cursor, ErrorKind};
use std::path::{Path, PathBuf};

use super::git::{Blobs, Repository};
use super::storage::{Disk, Entry, Kind, Opened, Storage};
use crate::base::text::absolute;

const MOST_LINKS: usize = 40;

/// What git does not track in this repository, such as another checkout within it or a file
/// outside it, is read from the disk.
pub struct Revision {
    root: PathBuf,
    items: HashMap<PathBuf, Item>,
    /// Of the repository, and of each submodule.
    blobs: Vec<Blobs>,
}

enum Item {
    File { id: String, store: usize },
    Link { target: PathBuf },
    Directory { children: Vec<PathBuf> },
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
            Self::Directory { .. } => Kind::Directory,
        }
    }
}

impl Revision {
    pub fn open(repository: &Repository, tree: &str) -> io::Result<Self> {
        let mut revision = Self { root: repository.root.clone(), items: HashMap::new(), blobs: Vec::new() };
        revision.add_tree(repository, tree)?;
        Ok(revision)
    }

    fn add_tree(&mut self, repository: &Repository, tree: &str) -> io::Result<()> {
        let store = self.blobs.len();
        self.blobs.push(repository.blobs()?);
        self.add(repository.root.clone(), Item::Directory { children: Vec::new() });
        for entry in repository.entries(tree)? {
            let path = repository.root.join(&entry.path);
            match entry.mode.as_str() {
                "040000" => self.add(path, Item::Directory { children: Vec::new() }),
                "120000" => {
                    let target = String::from_utf8_lossy(&self.blobs[store].read(&entry.id)?).into_owned();
                    self.add(path, Item::Link { target: target.into() });
                }
                "160000" if Repository::is_at(&path) => {
                    let submodule = Repository { root: path };
                    if let Ok(Some(tree)) = submodule.tree_of(&entry.id) {
                        self.add_tree(&submodule, &tree)?;
                    }
                }
                "160000" => {}
                _ => self.add(path, Item::File { id: entry.id, store }),
            }
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf, item: Item) {
        if let Some(Item::Directory { children }) = path.parent().and_then(|parent| self.items.get_mut(parent)) {
            children.push(path.clone());
        }
        self.items.insert(path, item);
    }

    fn is_other_checkout(&self, path: &Path) -> bool {
        !self.items.contains_key(path) && Repository::is_at(path)
    }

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

impl Storage for Revision {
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
                let bytes = self.blobs[*store].read(id)?;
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
