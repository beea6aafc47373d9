//! No path or link leads out of a folder. The folder and what is outside it are both temporary.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use stepgraph_agents::agent::Approval;
use stepgraph_agents::middleware::{Access, Files};

use super::rig::{Rig, edit, results, writable};
use crate::support::{Result, folder, json};

struct Disk {
    _root: tempfile::TempDir,
    inside: PathBuf,
    outside: PathBuf,
}

impl Disk {
    fn new() -> Self {
        let root = folder(&[("inside/sub/file", b"public"), ("outside/file", b"private")]);
        Self {
            inside: root.path().join("inside"),
            outside: root.path().join("outside"),
            _root: root,
        }
    }

    fn assert_outside_is_untouched(&self) {
        assert_eq!(fs::read_dir(&self.outside).unwrap().count(), 1);
        assert_eq!(fs::read(self.outside.join("file")).unwrap(), b"private");
    }
}

#[tokio::test]
async fn no_path_or_link_reads_or_changes_what_is_outside() -> Result {
    let disk = Disk::new();
    symlink("../outside", disk.inside.join("relative"))?;
    symlink(&disk.outside, disk.inside.join("absolute"))?;
    symlink("../outside/file", disk.inside.join("to-file"))?;
    symlink("../outside/new", disk.inside.join("dangling"))?;
    symlink("circle", disk.inside.join("circle"))?;
    let rig = Rig::new(writable(&disk.inside));
    let paths = [
        "../outside/file",
        "sub/../../outside/file",
        "..\\outside\\file",
        "relative/file",
        "relative/new/deep",
        "absolute/file",
        "to-file",
        "dangling",
        "circle",
    ];
    for path in paths {
        let calls = [
            ("read_file", json!({"path": path})),
            ("ls", json!({"path": path})),
            ("grep", json!({"path": path, "pattern": "private"})),
            ("write_file", json!({"path": path, "content": "x"})),
            ("edit_file", edit(path, "private", "x")),
            ("delete_file", json!({"path": path})),
        ];
        for (tool, args) in calls {
            let result = rig.call(tool, args).await;
            assert!(result.is_error, "{tool} {path}: {}", result.content);
        }
    }
    let found = rig.text("grep", json!({"pattern": "p"})).await;
    assert_eq!(found, "/sub/file:1: public\n");
    assert_eq!(
        rig.text("glob", json!({"pattern": "../**"})).await,
        "[Nothing was found.]\n"
    );

    // An absolute path begins at the folder.
    let absolute = disk.outside.join("file");
    let absolute = absolute.to_str().unwrap();
    rig.refuses("read_file", json!({"path": absolute}), "no file")
        .await;
    rig.write(absolute, "x").await;
    assert_eq!(fs::read(disk.inside.join(&absolute[1..]))?, b"x");
    disk.assert_outside_is_untouched();
    Ok(())
}

#[tokio::test]
async fn a_link_that_is_swapped_in_while_a_call_waits_for_approval_is_not_followed() -> Result {
    for (link, target) in [
        ("sub", "../outside"),
        ("sub/file", "../../outside/file"),
        ("sub/file", "../other"),
    ] {
        let disk = Disk::new();
        fs::write(disk.inside.join("other"), "kept")?;
        let rig = Rig::new(Files::under(&disk.inside)?);
        rig.start(json!([["write_file", {"path": "sub/file", "content": "x"}]]))
            .await?;
        fs::rename(disk.inside.join(link), disk.inside.join("moved"))?;
        symlink(target, disk.inside.join(link))?;

        let outcome = rig.decide(Approval::Approve).await;
        assert!(results(outcome.state())[0].is_error);
        assert_eq!(fs::read(disk.inside.join("other"))?, b"kept");
        disk.assert_outside_is_untouched();
    }
    Ok(())
}

#[tokio::test]
async fn a_link_within_the_folder_is_read_unless_it_leads_to_a_hidden_file() -> Result {
    let disk = Disk::new();
    symlink("sub", disk.inside.join("alias"))?;
    let rig = Rig::new(writable(&disk.inside));
    assert_eq!(rig.read("alias/file").await, "1\tpublic\n");
    rig.refuses(
        "edit_file",
        edit("alias/file", "public", "x"),
        "leads to /sub/file",
    )
    .await;

    let rig = Rig::new(writable(&disk.inside).access("/sub", Access::Hidden)?);
    rig.refuses("read_file", json!({"path": "alias/file"}), "not open")
        .await;
    rig.refuses("ls", json!({"path": "alias"}), "not open")
        .await;
    rig.refuses(
        "write_file",
        json!({"path": "alias/new", "content": ""}),
        "alias",
    )
    .await;
    assert!(!disk.inside.join("sub/new").exists());
    Ok(())
}

#[tokio::test]
async fn a_change_keeps_the_mode_and_does_not_reach_other_hard_links() -> Result {
    let disk = Disk::new();
    let linked = disk.inside.join("linked");
    fs::hard_link(disk.outside.join("file"), &linked)?;
    fs::set_permissions(&linked, fs::Permissions::from_mode(0o750))?;
    let rig = Rig::new(writable(&disk.inside));
    rig.text("edit_file", edit("linked", "private", "changed"))
        .await;
    assert_eq!(fs::read(&linked)?, b"changed");
    assert_eq!(fs::metadata(&linked)?.permissions().mode() & 0o777, 0o750);
    disk.assert_outside_is_untouched();

    fs::set_permissions(&linked, fs::Permissions::from_mode(0o444))?;
    rig.refuses("edit_file", edit("linked", "changed", "x"), "read-only")
        .await;
    Ok(())
}

#[tokio::test]
async fn notes_that_lead_outside_are_reported_and_not_read() -> Result {
    let disk = Disk::new();
    symlink("../outside/file", disk.inside.join("AGENTS.md"))?;
    let rig = Rig::new(writable(&disk.inside).notes("AGENTS.md")?);
    rig.read("sub/file").await;
    let instructions = rig.instructions();
    assert!(instructions.contains("cannot be read") && !instructions.contains("private"));
    Ok(())
}

#[tokio::test]
async fn a_pipe_is_refused_and_holds_up_no_call() -> Result {
    let disk = Disk::new();
    let made = std::process::Command::new("mkfifo")
        .arg(disk.inside.join("pipe"))
        .status()?;
    assert!(made.success());
    let rig = Rig::new(writable(&disk.inside));
    rig.refuses("read_file", json!({"path": "pipe"}), "not a regular file")
        .await;
    rig.refuses(
        "write_file",
        json!({"path": "pipe", "content": ""}),
        "not a regular file",
    )
    .await;
    rig.refuses(
        "write_file",
        json!({"path": "pipe/x", "content": ""}),
        "pipe",
    )
    .await;
    assert_eq!(
        rig.text("ls", json!({})).await,
        "/pipe (not a regular file)\n/sub/\n"
    );
    assert_eq!(
        rig.text("grep", json!({"pattern": "p"})).await,
        "/sub/file:1: public\n"
    );
    Ok(())
}
