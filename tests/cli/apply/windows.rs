//! What only Windows does: files that cannot be replaced while open, batch files, and its own kinds of path.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;

use super::{REWRITE, harbour};
use crate::support::*;

const CLOSE_IT: &str = "Close any program";

/// Open as an editor has it: others may read it, and do nothing else.
fn hold(sandbox: &Sandbox, name: &str) -> File {
    const FILE_SHARE_READ: u32 = 1;
    File::options().read(true).share_mode(FILE_SHARE_READ).open(sandbox.path(name)).unwrap()
}

#[test]
fn an_open_note_stops_apply_and_undo_and_the_folder_stays_as_it_was() {
    let sandbox = harbour();
    // By then the index has been renamed too, and must get its old name back.
    std::fs::rename(sandbox.path("memory/MEMORY.md"), sandbox.path("index")).unwrap();
    std::fs::rename(sandbox.path("index"), sandbox.path("memory/memory.md")).unwrap();
    sandbox.run(REWRITE).ok();
    for (command, names) in
        [("apply out --yes", ["linker.md", "tides.md"]), ("undo memory", ["linker.md", "mooring.md"])]
    {
        let before = tree(&sandbox.path("memory"));
        for name in names {
            let _open = hold(&sandbox, &format!("memory/{name}"));
            assert!(sandbox.run(command).fails(CLOSE_IT).err.contains(name));
            assert!(tree(&sandbox.path("memory")) == before, "{command} with {name} open");
        }
        sandbox.run(command).ok();
    }
}

#[test]
fn an_open_report_keeps_the_old_result_whole() {
    let sandbox = harbour();
    sandbox.run(REWRITE).ok();
    let result = || [tree(&sandbox.path("out")), tree(&sandbox.path("out.report"))];
    let (before, open) = (result(), hold(&sandbox, "out.report/report.html"));
    let error = sandbox.run("review out --reject 1").fails(CLOSE_IT).err;
    assert!(error.contains(r"out.report\report.html") && result() == before, "{error}");
    sandbox.run("discard out").fails(CLOSE_IT);
    drop(open);
    sandbox.run("discard out").ok();
}

#[test]
fn a_printed_path_can_be_pasted() {
    let sandbox = harbour();
    let elsewhere = Sandbox::small();
    let root = slashed(&elsewhere.root);
    for (name, quote) in [("out", ""), ("my notes & more", "\""), ("a$b", "'")] {
        let said = sandbox
            .run(&format!("rewrite memory --plan plan.json --out '{}'", elsewhere.path(name).display()))
            .ok()
            .out;
        // The temporary folder may itself have a space in its name.
        let quote = if quote.is_empty() && root.contains(' ') { "\"" } else { quote };
        assert!(said.contains(&format!("`memdream apply {quote}{root}/{name}{quote}`")), "{said}");
    }
}

#[test]
fn a_path_of_over_260_letters_is_still_known_to_be_inside_the_source() {
    let sandbox = harbour();
    let deep = format!("memory/{}", ["harbour-office".repeat(5).as_str(); 4].join("/"));
    sandbox.write(&format!("{deep}/rota.md"), "Pilots swap at six.\n");
    let error = sandbox.run(&format!("rewrite memory --force --out {deep}")).fails("source folder").err;
    assert!(!error.contains(r"\\?\"), "{error}");
    sandbox.run(REWRITE).ok();
    assert!(sandbox.has(&format!("{}/rota.md", deep.replacen("memory", "out", 1))));
}

#[test]
fn the_hook_lets_go_of_its_pipes_while_auto_still_runs() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let server = Server::new(move |request| {
        let _ = released.lock().unwrap().recv_timeout(std::time::Duration::from_secs(60));
        Response::message(request, json!({"operations": []}))
    });
    let sandbox = Sandbox::copy_of(&fixture("memory")).with_server(&server);
    sandbox.make_it_the_projects();
    sandbox.run("hook session-end --provider anthropic").ok();
    assert!(!sandbox.run("hook status").out.contains("Wrote"));
    drop(release);
    wait_until("auto to finish", || sandbox.run("hook status").out.contains("Wrote"));
}

#[test]
fn claude_is_found_and_run_as_a_batch_file() {
    let sandbox = Sandbox::small();
    let result = json!({"type": "result", "subtype": "success", "is_error": false, "structured_output": small_plan(),
        "usage": {"input_tokens": 9000, "output_tokens": 100}});
    sandbox.write("bin/reply.json", format!("{result}\n"));
    sandbox.script("bin/claude", "type \"%~dp0reply.json\"");
    assert_eq!(statuses(&sandbox.json("rewrite memory --provider claude-code")), ["review"]);
}
