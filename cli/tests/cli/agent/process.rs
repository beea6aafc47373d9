//! The binary as a process that a test watches, types into and kills.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};

use serde_json::Value as Json;

use super::mock::PATIENCE;

/// It is killed with SIGKILL when dropped.
pub(super) struct Process {
    child: Child,
    /// Pieces of output, each with its index in `output`.
    pieces: Receiver<(usize, Vec<u8>)>,
    /// Standard output and standard error so far.
    output: [Vec<u8>; 2],
}

#[derive(Debug)]
pub(super) struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    /// Arguments are separated by spaces, and `+` stands for a space within one.
    pub(super) fn start(folder: &Path, line: &str) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_stepgraph"))
            .args(line.split(' ').map(|word| word.replace('+', " ")))
            .current_dir(folder)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, pieces) = channel();
        forward(child.stdout.take().unwrap(), 0, sender.clone());
        forward(child.stderr.take().unwrap(), 1, sender);
        Self {
            child,
            pieces,
            output: Default::default(),
        }
    }

    pub(super) fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Waits until either output has `text`, and returns what follows it there.
    pub(super) fn wait_for(&mut self, text: &str) -> String {
        loop {
            let output = self.text();
            if let Some((_, rest)) = output.iter().find_map(|output| output.split_once(text)) {
                return rest.into();
            }
            assert!(self.receive(), "it ended without {text:?}: {output:?}");
        }
    }

    pub(super) fn press_ctrl_c(&self) {
        let command = format!("kill -INT {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Ends the input, and waits for the process to end.
    pub(super) fn end(mut self) -> Ended {
        drop(self.child.stdin.take());
        while self.receive() {}
        let [stdout, stderr] = self.text();
        let code = self.child.wait().unwrap().code();
        Ended {
            code,
            stdout,
            stderr,
        }
    }

    pub(super) fn succeed(self) -> Ended {
        let ended = self.end();
        assert_eq!(ended.code, Some(0), "{ended:?}");
        ended
    }

    pub(super) fn json(self) -> Json {
        serde_json::from_str(&self.succeed().stdout).unwrap()
    }

    pub(super) fn fail(self, complaint: &str) {
        let ended = self.end();
        assert!(
            ended.code != Some(0) && ended.stderr.contains(complaint),
            "{ended:?}"
        );
    }

    /// Returns false once both outputs are closed.
    fn receive(&mut self) -> bool {
        match self.pieces.recv_timeout(PATIENCE) {
            Ok((index, piece)) => self.output[index].extend(piece),
            Err(RecvTimeoutError::Disconnected) => return false,
            Err(RecvTimeoutError::Timeout) => panic!("it has fallen silent: {:?}", self.text()),
        }
        true
    }

    fn text(&self) -> [String; 2] {
        self.output
            .each_ref()
            .map(|bytes| String::from_utf8_lossy(bytes).into())
    }
}

fn forward(mut pipe: impl Read + Send + 'static, index: usize, sender: Sender<(usize, Vec<u8>)>) {
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            let _ = sender.send((index, buffer[..length].to_vec()));
        }
    });
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
