//! How a file was saved. Everything else sees text with LF and no BOM, and a changed file is saved the same way again.

use std::sync::Arc;

use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Charset {
    #[default]
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
}

#[derive(Clone, Debug, Default)]
pub struct Encoding {
    charset: Charset,
    /// The usual line end, if not LF.
    line_end: Option<&'static str>,
    /// In a file that mixes LF and CRLF, the lines with the rarer of the two.
    odd_lines: Option<Arc<FxHashSet<String>>>,
}

/// The text of a UTF-8 file, or of a UTF-16 file with a BOM. Line ends stay as they are.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes[2..].as_chunks::<2>();
        String::from_utf16(&pairs.iter().map(|pair| unit(*pair)).collect::<Vec<_>>()).ok().filter(|_| rest.is_empty())
    };
    let text = match charset(bytes) {
        Charset::Utf8 => str::from_utf8(bytes).ok()?.to_owned(),
        Charset::Utf8Bom => str::from_utf8(&bytes[3..]).ok()?.to_owned(),
        Charset::Utf16Le => utf16(u16::from_le_bytes)?,
        Charset::Utf16Be => utf16(u16::from_be_bytes)?,
    };
    (!text.contains('\0')).then_some(text)
}

fn charset(bytes: &[u8]) -> Charset {
    match bytes {
        [0xef, 0xbb, 0xbf, ..] => Charset::Utf8Bom,
        [0xff, 0xfe, ..] => Charset::Utf16Le,
        [0xfe, 0xff, ..] => Charset::Utf16Be,
        _ => Charset::Utf8,
    }
}

impl Encoding {
    pub fn read(bytes: &[u8]) -> Option<(String, Self)> {
        let text = decode(bytes)?;
        let mut encoding = Self { charset: charset(bytes), ..Self::default() };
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
        self.charset == Charset::Utf8 && self.line_end.is_none() && self.odd_lines.is_none()
    }

    /// Claude Code reads the index as UTF-8 and splits it at LF.
    pub fn is_loadable(&self) -> bool {
        matches!(self.charset, Charset::Utf8 | Charset::Utf8Bom) && self.line_end != Some("\r")
    }

    /// The nearest encoding that Claude Code can load, with one kind of line end.
    pub fn for_index(&self) -> Self {
        let charset = if self.charset == Charset::Utf8Bom { Charset::Utf8Bom } else { Charset::Utf8 };
        Self { charset, line_end: self.line_end.filter(|end| *end != "\r"), odd_lines: None }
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
        let utf16 =
            |bytes: fn(u16) -> [u8; 2]| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect();
        match self.charset {
            Charset::Utf8 => text.into_bytes(),
            Charset::Utf8Bom => format!("\u{feff}{text}").into_bytes(),
            Charset::Utf16Le => utf16(u16::to_le_bytes),
            Charset::Utf16Be => utf16(u16::to_be_bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_saved_as_it_was_read() {
        let files: [&[u8]; 5] =
            [b"a\r\nb\r\n", b"\xef\xbb\xbfa\nb\n", b"\xff\xfea\0\n\0b\0\n\0", b"a\rb\r", b"a\r\nb\n"];
        for bytes in files {
            let (text, encoding) = Encoding::read(bytes).unwrap();
            assert_eq!(text, "a\nb\n");
            assert_eq!(encoding.write(&text), bytes);
        }
        assert!(Encoding::read(b"caf\xe9").is_none());
    }
}
