//! Splits text into tokens, one at a time.

/// The kinds of token. A sigil and a label's colon are not part of [`Token::text`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type or a number.
    Word,
    /// `%name`.
    Local,
    /// `@name`.
    Global,
    /// `$name`.
    Comdat,
    /// `!name`, `!7`, or a lone `!` with empty text.
    Bang,
    /// `#7` or `#dbg_value`.
    Hash,
    /// `"text"`, with its quotes.
    String,
    /// `name:`.
    Label,
    Punct(u8),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    pub line: u32,
    pub starts_line: bool,
}

/// Cheap to copy, which is how the parser looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    source: &'a str,
    at: usize,
    line: u32,
}

const WORD_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte: u8 = 0;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'+' | b'$' | b'.' | b'_' | b'\\');
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Lexer<'a> {
        Lexer { source, at: 0, line: 1 }
    }

    /// The offset just past the last token.
    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn next(&mut self) -> Token<'a> {
        let line_before = if self.at == 0 { 0 } else { self.line };
        self.skip_space();
        let (start, line) = (self.at, self.line);
        let (kind, text) = self.scan();
        Token { kind, text, start, line, starts_line: line != line_before }
    }

    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    fn skip_space(&mut self) {
        while let Some(byte) = self.peek() {
            match byte {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.line += 1;
                }
                b';' => {
                    let rest = &self.source[self.at..];
                    self.at += rest.find('\n').unwrap_or(rest.len());
                }
                b'/' if self.source[self.at..].starts_with("/*") => {
                    if self.take_through(2, "*/").is_none() {
                        return;
                    }
                }
                _ => return,
            }
        }
    }

    fn scan(&mut self) -> (Kind, &'a str) {
        let Some(first) = self.peek() else { return (Kind::End, "") };
        let sigil = match first {
            b'%' => Some(Kind::Local),
            b'@' => Some(Kind::Global),
            b'$' => Some(Kind::Comdat),
            b'!' => Some(Kind::Bang),
            b'#' => Some(Kind::Hash),
            _ => None,
        };
        let (kind, text) = if let Some(kind) = sigil {
            self.at += 1;
            let quoted = kind != Kind::Bang && self.peek() == Some(b'"');
            let name = quoted.then(|| self.take_through(1, "\"")).flatten();
            return (kind, name.unwrap_or_else(|| self.word()));
        } else if WORD_BYTES[usize::from(first)] {
            (Kind::Word, self.word())
        } else if let Some(text) = (first == b'"').then(|| self.take_through(1, "\"")).flatten() {
            (Kind::String, text)
        } else {
            let rest = &self.source[self.at..];
            let width = rest.chars().next().map_or(1, char::len_utf8);
            self.at += width;
            return (Kind::Punct(first), &rest[..width]);
        };
        if self.peek() == Some(b':') {
            self.at += 1;
            return (Kind::Label, text);
        }
        (kind, text)
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.source[self.at..];
        let len = rest.bytes().take_while(|&byte| WORD_BYTES[usize::from(byte)]).count();
        self.at += len;
        &rest[..len]
    }

    /// Takes an opener of `opener` bytes and all up to and including `closer`, if that comes.
    fn take_through(&mut self, opener: usize, closer: &str) -> Option<&'a str> {
        let rest = &self.source[self.at..];
        let text = &rest[..opener + rest[opener..].find(closer)? + closer.len()];
        self.at += text.len();
        self.line += text.bytes().filter(|&byte| byte == b'\n').count() as u32;
        Some(text)
    }
}
