use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;

/// Files that are on no disk, as those of a git revision are not.
struct Memory {
    files: BTreeMap<PathBuf, &'static str>,
    opened: Arc<Mutex<Vec<PathBuf>>>,
}

impl Storage for Memory {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        match self.files.keys().find(|file| file.starts_with(path)) {
            Some(file) if file == path => Ok(Kind::File),
            Some(_) => Ok(Kind::Directory),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let names = self.files.keys().filter_map(|file| file.strip_prefix(directory).ok()?.iter().next());
        let mut paths: Vec<PathBuf> = names.map(|name| directory.join(name)).collect();
        paths.dedup();
        paths.into_iter().map(|path| Ok(Entry { kind: self.kind(&path)?, path })).collect()
    }

    fn open(&self, path: &Path) -> io::Result<Opened> {
        self.opened.lock().unwrap().push(path.to_owned());
        let text = self.files.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(Opened { reader: Box::new(text.as_bytes()), size: text.len() as u64 })
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}

#[test]
fn another_storage_is_walked_and_each_of_its_files_is_opened_once() {
    let opened = Arc::new(Mutex::new(Vec::new()));
    let files = [("/revision/a.yaml", "a: 1"), ("/revision/below/b.yaml", "\u{feff}b: 2")];
    let memory = Memory { files: files.map(|(path, text)| (path.into(), text)).into(), opened: Arc::clone(&opened) };
    let workspace = Workspace { storage: Box::new(memory), ..Workspace::on_disk() };

    let walk = workspace.walk(&["/revision".into(), "/revision/a.yaml".into()], &|_| None);
    for _ in 0..2 {
        let texts: Vec<Contents> = walk.files.iter().map(|file| workspace.contents(file).unwrap()).collect();
        assert_eq!(texts.iter().map(Contents::as_str).collect::<Vec<_>>(), ["a: 1", "b: 2"]);
    }
    assert_eq!(*opened.lock().unwrap(), files.map(|(path, _)| PathBuf::from(path)));
}

#[test]
fn text_is_saved_as_it_was_read() {
    for bytes in [&b"a"[..], b"\xef\xbb\xbfa", b"\xff\xfea\0", b"\xfe\xff\0a"] {
        let contents = Contents::decode(bytes);
        assert_eq!(contents.as_str(), "a");
        assert_eq!(contents.encode("a"), bytes);
    }
    assert!(Contents::decode(b"a\xff").is_lossy);
}
