//! Splits a response body into events, wherever its chunks end. It reads server-sent events and JSON lines alike.

#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_cr: bool,
}

impl Events {
    /// The events that `chunk` completes.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for &byte in chunk {
            match byte {
                b'\n' if self.after_cr => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        events
    }

    /// What is left when the body ends without a last line end.
    pub fn finish(&mut self) -> Vec<String> {
        self.push(b"\n\n\n")
    }

    fn end_line(&mut self) -> Option<String> {
        let line = std::mem::take(&mut self.line);
        let event = match line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line) {
            [] if !self.data.is_empty() => std::mem::take(&mut self.data),
            json @ [b'{', ..] => json.to_vec(),
            [b'd', b'a', b't', b'a', b':', data @ ..] => {
                self.data.extend(data.iter().chain(b"\n"));
                return None;
            }
            _ => return None,
        };
        Some(String::from_utf8_lossy(&event).trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::fuzz::config(256))]

        #[test]
        fn chunk_ends_do_not_matter(size in 1usize..40, end in "\n|\r\n|\r") {
            let body = ": ping\nevent: a\ndata: {\"t\":\ndata: \"배포😀\"}\n\n{\"n\":1}\ndata:[DONE]".replace('\n', &end);
            let mut events = Events::default();
            let mut found: Vec<String> = body.as_bytes().chunks(size).flat_map(|chunk| events.push(chunk)).collect();
            found.extend(events.finish());
            prop_assert_eq!(found, ["{\"t\":\n \"배포😀\"}", "{\"n\":1}", "[DONE]"]);
        }

        #[test]
        fn any_bytes_give_no_more_events_than_lines(bytes in prop::collection::vec(prop::sample::select(&b"data:{}\r\n \xff\xea"[..]), 0..200)) {
            prop_assert!(Events::default().push(&bytes).len() <= bytes.iter().filter(|byte| b"\r\n".contains(byte)).count());
        }
    }
}
