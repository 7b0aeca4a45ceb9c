//! How a file was saved. Everything else sees text with LF and no BOM, and a changed file is saved the same way again.

use std::sync::Arc;

use encoding_rs::{Encoding as Charset, UTF_8, UTF_16BE, UTF_16LE};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug, Default)]
pub struct Encoding {
    /// What its byte order mark says. A file without one is UTF-8.
    bom: Option<&'static Charset>,
    /// The usual line end, if not LF.
    line_end: Option<&'static str>,
    /// In a file that mixes LF and CRLF, the lines with the rarer of the two.
    odd_lines: Option<Arc<FxHashSet<String>>>,
}

/// The text of a UTF-8 file, or of a UTF-16 file with a BOM. Line ends stay as they are.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (charset, bom_length) = Charset::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = charset.decode_without_bom_handling_and_without_replacement(&bytes[bom_length..])?;
    (!text.contains('\0')).then(|| text.into_owned())
}

impl Encoding {
    pub fn read(bytes: &[u8]) -> Option<(String, Self)> {
        let text = decode(bytes)?;
        let mut encoding = Self { bom: Charset::for_bom(bytes).map(|(charset, _)| charset), ..Self::default() };
        if !text.contains('\r') {
            return Some((text, encoding));
        }
        let (ends, crlf) = (text.matches('\n').count(), text.matches("\r\n").count());
        if ends == 0 {
            encoding.line_end = Some("\r");
            return Some((text.replace('\r', "\n"), encoding));
        }
        encoding.line_end = (crlf * 2 >= ends).then_some("\r\n");
        if crlf != ends {
            let odd = text.split_inclusive('\n').filter(|line| line.ends_with("\r\n") != encoding.line_end.is_some());
            let odd = odd.map(|line| line.trim_end_matches(['\r', '\n']).to_owned()).filter(|line| !line.is_empty());
            encoding.odd_lines = Some(Arc::new(odd.collect()));
        }
        Some((text.replace("\r\n", "\n"), encoding))
    }

    pub fn is_plain(&self) -> bool {
        self.bom.is_none() && self.line_end.is_none() && self.odd_lines.is_none()
    }

    pub fn has_lone_crs(&self) -> bool {
        self.line_end == Some("\r")
    }

    /// Claude Code reads the index as UTF-8 and splits it at LF.
    pub fn is_loadable(&self) -> bool {
        self.bom.is_none_or(|charset| charset == UTF_8) && !self.has_lone_crs()
    }

    /// The nearest encoding that Claude Code can load, with one kind of line end.
    pub fn for_index(&self) -> Self {
        let bom = self.bom.filter(|charset| *charset == UTF_8);
        Self { bom, line_end: self.line_end.filter(|_| !self.has_lone_crs()), odd_lines: None }
    }

    pub fn with_line_ends(&self, text: &str) -> String {
        let usual = self.line_end.unwrap_or("\n");
        let Some(odd_lines) = &self.odd_lines else { return text.replace('\n', usual) };
        let rare = if usual == "\n" { "\r\n" } else { "\n" };
        let lines = text.split_inclusive('\n');
        lines
            .map(|line| line.replace('\n', if odd_lines.contains(line.trim_end_matches('\n')) { rare } else { usual }))
            .collect()
    }

    pub fn write(&self, text: &str) -> Vec<u8> {
        let text = self.with_line_ends(text);
        let Some(charset) = self.bom else { return text.into_bytes() };
        let text = format!("\u{feff}{text}");
        // encoding_rs reads UTF-16, but does not write it.
        if charset == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if charset == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_saved_as_it_was_read() {
        let files: [&[u8]; 6] = [
            b"a\r\nb\r\n",
            b"\xef\xbb\xbfa\nb\n",
            b"\xff\xfea\0\n\0b\0\n\0",
            b"\xfe\xff\0a\0\n\0b\0\n",
            b"a\rb\r",
            b"a\r\nb\n",
        ];
        for bytes in files {
            let (text, encoding) = Encoding::read(bytes).unwrap();
            assert_eq!(text, "a\nb\n");
            assert_eq!(encoding.write(&text), bytes);
        }
    }

    #[test]
    fn bytes_that_could_not_be_saved_again_are_not_text() {
        let (latin_1, half_a_unit, lone_surrogate, no_bom) =
            (b"caf\xe9", b"\xff\xfea\0b", b"\xff\xfe\0\xd8", b"a\0b\0");
        for bytes in [&latin_1[..], half_a_unit, lone_surrogate, no_bom] {
            assert_eq!(decode(bytes), None, "{bytes:?}");
        }
    }
}
