use std::fs;
use std::os::unix::fs::{MetadataExt, chown};

use super::{REWRITE, harbour};
use crate::support::*;

fn owner(sandbox: &Sandbox, name: &str) -> (u32, u32) {
    let metadata = fs::metadata(sandbox.path(&format!("memory/{name}"))).unwrap();
    (metadata.uid(), metadata.gid())
}

/// Only root can give files away, so for anyone else all the owners here are the same.
#[test]
fn files_keep_their_owner_and_new_ones_get_the_folders() {
    let sandbox = harbour();
    for (name, id) in ["", "linker.md", "tides.md"].into_iter().zip(4001..) {
        let given = chown(sandbox.path(&format!("memory/{name}")), Some(id), Some(id + 100));
        assert!(given.is_ok() || owner(&sandbox, name).0 != 0);
    }
    let owners = |names: [&str; 3]| names.map(|name| owner(&sandbox, name));
    let before @ [of_folder, of_linker, _] = owners(["", "linker.md", "tides.md"]);
    sandbox.run(REWRITE).ok();
    sandbox.run("apply out --yes").ok();
    assert_eq!(owners(["mooring.md", "archive", "archive/dredging-history.md"]), [of_folder; 3]);
    assert_eq!(owner(&sandbox, "linker.md"), of_linker);
    sandbox.run("undo memory").ok();
    assert_eq!(owners(["", "linker.md", "tides.md"]), before);
}

#[test]
fn a_hard_link_that_is_split_is_named() {
    let sandbox = harbour();
    fs::hard_link(sandbox.path("memory/linker.md"), sandbox.path("other.md")).unwrap();
    sandbox.run(REWRITE).ok();
    let said = sandbox.run("apply out --yes").ok().err;
    assert!(said.contains("linker.md was a hard link") && said.matches("hard link").count() == 1, "{said}");
    fs::hard_link(sandbox.path("memory/cranes.md"), sandbox.path("another.md")).unwrap();
    assert!(sandbox.run("undo memory").ok().err.contains("cranes.md was a hard link"));
}
