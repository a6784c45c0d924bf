//! The grammar of PTX. Nothing here recurses, so no input can exhaust the stack.

mod variables;

use super::{
    CALLER, Error, Function, Instruction, Linkage, MAX_BYTES, Operand, Position, Result, Space,
    Statement, Unit, Value, Version,
    debug::Sections,
    families,
    lex::{Lexer, Token, unescape},
};

pub(crate) fn parse(text: &str) -> Result<Unit<'_>> {
    let mut parser = Parser {
        lexer: Lexer::new(text),
        token: Token::End,
        unit: Unit::default(),
        sections: Sections::default(),
        settings: Vec::new(),
    };
    if text.len() > MAX_BYTES {
        return parser.fail(format!("the file is past the limit of {MAX_BYTES} bytes"));
    }
    parser.advance()?;
    if parser.token != Token::Word(".version") {
        return parser.expected("`.version`, which starts a PTX file");
    }
    while parser.token != Token::End {
        parser.directive()?;
    }
    // No instruction depends on debug information, so damage to it only makes the checks coarser.
    let _ = parser.sections.read_into(&mut parser.unit.locals);
    Ok(parser.unit)
}

const STARTS_OF_DEFINITIONS: [&str; 9] = [
    "visible", "weak", "common", "extern", "func", "entry", "global", "shared", "const",
];

struct Parser<'t> {
    lexer: Lexer<'t>,
    token: Token<'t>,
    unit: Unit<'t>,
    sections: Sections<'t>,
    /// Those that may be given only once.
    settings: Vec<&'t str>,
}

fn number(word: &str) -> Option<Value<'static>> {
    let digits = word.strip_suffix('U').unwrap_or(word);
    let radix = |digits, radix| u64::from_str_radix(digits, radix).ok();
    match digits.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => radix(digits, 16).map(Value::Bits),
        Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Value::Single),
        Some(("0d" | "0D", digits)) => {
            radix(digits, 16).map(|bits| Value::Double(f64::from_bits(bits)))
        }
        Some(("0b" | "0B", digits)) => radix(digits, 2).map(Value::Bits),
        _ if digits.contains('.') => digits.parse().ok().map(Value::Double),
        _ => radix(digits, if digits.starts_with('0') { 8 } else { 10 }).map(Value::Bits),
    }
}

impl<'t> Parser<'t> {
    fn fail<T>(&self, message: String) -> Result<T> {
        Err(Error {
            line: self.lexer.line,
            message,
        })
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        self.fail(format!("expected {what}, found {}", self.token))
    }

    fn unsupported<T>(&self, directive: &str) -> Result<T> {
        self.fail(format!("offgpu does not support `{directive:.80}` here"))
    }

    fn advance(&mut self) -> Result<Token<'t>> {
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    fn accept(&mut self, token: Token<'_>) -> Result<bool> {
        Ok(self.token == token && self.advance().map(|_| true)?)
    }

    fn accept_mark(&mut self, mark: char) -> Result<bool> {
        self.accept(Token::Mark(mark))
    }

    fn mark(&mut self, mark: char) -> Result<()> {
        if self.accept_mark(mark)? {
            Ok(())
        } else {
            self.expected(&format!("`{mark}`"))
        }
    }

    fn word(&mut self) -> Result<&'t str> {
        match self.token {
            Token::Word(word) => self.advance().map(|_| word),
            _ => self.expected("a name"),
        }
    }

    fn directive_ahead(&self) -> Option<&'t str> {
        match self.token {
            Token::Word(word) => word.strip_prefix('.'),
            _ => None,
        }
    }

    fn integer(&mut self) -> Result<u64> {
        if let Token::Word(word) = self.token
            && let Some(Value::Bits(bits)) = number(word)
        {
            return self.advance().map(|_| bits);
        }
        self.expected("an integer")
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept_mark(',')? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items between commas, of which there may be none, and then the closing mark.
    fn until<T>(&mut self, end: char, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.accept_mark(end)? {
            return Ok(Vec::new());
        }
        let items = self.separated(item)?;
        self.mark(end).map(|()| items)
    }

    fn skip_past(&mut self, end: char) -> Result<()> {
        while !matches!(self.token, Token::End) && self.token != Token::Mark(end) {
            self.advance()?;
        }
        self.mark(end)
    }

    fn directive(&mut self) -> Result<()> {
        let Some(directive) = self.directive_ahead() else {
            return self.expected("a directive");
        };
        let linkage = match directive {
            "visible" => Linkage::Visible,
            "weak" => Linkage::Weak,
            "common" => Linkage::Common,
            "extern" => Linkage::Extern,
            "func" | "entry" | "global" | "shared" | "const" | "local" => {
                return self.definition(Linkage::Internal);
            }
            _ => return self.setting(directive),
        };
        self.advance()?;
        self.definition(linkage)
    }

    fn setting(&mut self, directive: &'t str) -> Result<()> {
        if self.settings.contains(&directive) {
            return self.fail(format!("`.{directive}` is given twice"));
        } else if ["version", "address_size"].contains(&directive) {
            self.settings.push(directive);
        }
        self.advance()?;
        match directive {
            "version" => {
                let parts = self.word()?.split_once('.');
                let number = |(major, minor): (&str, &str)| {
                    Some(
                        u32::from(major.parse::<u8>().ok()?) * 10
                            + minor.parse::<u32>().ok().filter(|minor| *minor < 10)?,
                    )
                };
                match parts.and_then(number) {
                    Some(number) => self.unit.version = Version(number),
                    None => return self.fail("`.version` needs a number such as 7.8".into()),
                }
            }
            "target" => self.unit.target = self.separated(Self::word)?,
            "address_size" if self.accept(Token::Word("64"))? => {}
            "address_size" => return self.fail("offgpu runs only 64-bit code".into()),
            "section" => self.section()?,
            "pragma" => self.skip_past(';')?,
            "file" => self.file()?,
            "alias" => match self.until(';', Self::word)?[..] {
                [alias, target] => self.unit.aliases.push((alias, target)),
                _ => return self.fail("`.alias` takes two names".into()),
            },
            _ => return self.unsupported(&format!(".{directive}")),
        }
        Ok(())
    }

    fn file(&mut self) -> Result<()> {
        let (number, mut path) = (self.integer()?, std::path::PathBuf::new());
        while let Token::Text(part) = self.token {
            path.push(unescape(part));
            self.advance()?;
        }
        while self.accept_mark(',')? {
            self.integer()?;
        }
        self.unit.files.push((number, path.display().to_string()));
        Ok(())
    }

    /// Assembles the sections that describe variables. A label or a difference of two counts as 0.
    fn section(&mut self) -> Result<()> {
        let name = self.word()?;
        self.unit.has_sections = true;
        let mut bytes = Vec::new();
        let mut width = 0;
        while !matches!(self.token, Token::End | Token::Mark('}')) {
            match self.advance()? {
                Token::Word(".b8") => width = 1,
                Token::Word(".b16") => width = 2,
                Token::Word(".b32") => width = 4,
                Token::Word(".b64") => width = 8,
                Token::Mark(',') => {}
                _ => continue,
            }
            if let Token::Word(word) = self.token {
                let value = match number(word) {
                    Some(Value::Bits(bits)) => bits,
                    _ => self.sections.address_of(word),
                };
                bytes.extend(&value.to_le_bytes()[..width]);
            }
        }
        match name {
            ".debug_info" => self.sections.info = bytes,
            ".debug_abbrev" => self.sections.abbreviations = bytes,
            _ => {}
        }
        self.mark('}')
    }

    fn definition(&mut self, linkage: Linkage) -> Result<()> {
        let is_kernel = self.accept(Token::Word(".entry"))?;
        if is_kernel || self.accept(Token::Word(".func"))? {
            let function = self.function(linkage, is_kernel)?;
            self.unit.functions.push(function);
            return Ok(());
        }
        if let Some(variable) = self.declarations(linkage)?.pop() {
            return self.fail(format!(
                "`{}` cannot be declared outside a function",
                variable.name
            ));
        }
        Ok(())
    }

    fn value(&mut self) -> Result<Value<'t>> {
        if self.accept_mark('!')? {
            return self.word().map(Value::Not);
        }
        let is_negative = self.accept_mark('-')?;
        let Token::Word(mut word) = self.token else {
            return self.expected("an operand");
        };
        if is_negative || word.starts_with(|first: char| first.is_ascii_digit()) {
            let value = match number(word) {
                Some(Value::Bits(bits)) if is_negative => Value::Bits(bits.wrapping_neg()),
                Some(Value::Single(bits)) if is_negative => Value::Single(bits ^ 1 << 31),
                Some(Value::Double(value)) if is_negative => Value::Double(-value),
                Some(value) => value,
                None => return self.expected("a number"),
            };
            return self.advance().map(|_| value);
        }
        self.advance()?;
        // Every state space has the same addresses here.
        if word == "generic" && self.accept_mark('(')? {
            word = self.word()?;
            self.mark(')')?;
        }
        let is_added = self.accept_mark('+')?;
        let offset = match self.accept_mark('-')? {
            true => self.integer()?.wrapping_neg(),
            false if is_added => self.integer()?,
            false => 0,
        };
        Ok(Value::Name(word, offset as i64))
    }

    fn function(&mut self, linkage: Linkage, is_kernel: bool) -> Result<Function<'t>> {
        let prototype = self.prototype(linkage, is_kernel)?;
        // A declaration needs no `;` before another directive.
        let body = match self.accept_mark(';')? || self.directive_ahead().is_some() {
            true => None,
            false => Some(families::spell_out(self.body()?)),
        };
        Ok(Function {
            variables_before: self.unit.variables.len(),
            body,
            ..prototype
        })
    }

    fn prototype(&mut self, linkage: Linkage, is_kernel: bool) -> Result<Function<'t>> {
        let list = |parser: &mut Self| match parser.accept_mark('(')? {
            true => parser.until(')', |parser| parser.variable(Linkage::Internal)),
            false => Ok(Vec::new()),
        };
        let (results, name, parameters) = (list(self)?, self.word()?, list(self)?);
        if is_kernel && parameters.iter().any(|own| own.space != Space::Parameter) {
            return self.fail(format!(
                "a parameter of the kernel `{name}` is not `.param`"
            ));
        }
        let line = self.lexer.line;
        let (mut max_threads, mut required_threads) = (None, None);
        let mut never_returns = false;
        let is_attribute = |name: &&str| !STARTS_OF_DEFINITIONS.contains(name);
        while let Some(directive) = self.directive_ahead().filter(is_attribute) {
            self.advance()?;
            match directive {
                "maxntid" => max_threads = Some(self.sizes()?),
                "reqntid" => required_threads = Some(self.sizes()?),
                "minnctapersm" | "maxnctapersm" | "maxnreg" | "maxclusterrank" => {
                    self.integer()?;
                }
                "noreturn" => never_returns = true,
                _ => return self.unsupported(&format!(".{directive}")),
            }
        }
        Ok(Function {
            line,
            variables_before: 0,
            name,
            linkage,
            is_kernel,
            results,
            parameters,
            max_threads,
            required_threads,
            never_returns,
            body: None,
        })
    }

    fn call_prototype(&mut self) -> Result<Function<'t>> {
        let prototype = self.prototype(Linkage::Internal, false)?;
        self.mark(';').map(|()| prototype)
    }

    fn sizes(&mut self) -> Result<[u64; 3]> {
        let given = self.separated(Self::integer)?;
        Ok([0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1)))
    }

    fn body(&mut self) -> Result<Vec<Statement<'t>>> {
        self.mark('{')?;
        let (mut statements, mut depth) = (Vec::new(), 0_usize);
        loop {
            match self.token {
                Token::Mark('}') if depth == 0 => return self.advance().map(|_| statements),
                Token::Mark(mark @ ('{' | '}')) => {
                    self.advance()?;
                    depth = if mark == '{' { depth + 1 } else { depth - 1 };
                    statements.push(if mark == '{' {
                        Statement::Open
                    } else {
                        Statement::Close
                    });
                }
                Token::Word(".pragma") => self.skip_past(';')?,
                Token::Word(".file") => self.advance().and_then(|_| self.file())?,
                Token::Word(".loc") => statements.push(self.location()?),
                _ if self.directive_ahead().is_some() => {
                    let variables = self.declarations(Linkage::Internal)?;
                    statements.extend(variables.into_iter().map(Statement::Declaration));
                }
                _ => statements.push(self.labelled_or_instruction()?),
            }
        }
    }

    fn position(&mut self) -> Result<Position> {
        Ok([self.integer()?, self.integer()?, self.integer()?])
    }

    fn location(&mut self) -> Result<Statement<'t>> {
        let callers = self
            .lexer
            .rest_of_line()
            .split_once(CALLER)
            .map_or("", |(_, callers)| callers);
        self.advance()?;
        let (position, mut inlined_at) = (self.position()?, None);
        while self.accept_mark(',')? {
            match self.word()? {
                "inlined_at" => inlined_at = Some(self.position()?),
                _ => drop(self.value()?),
            }
        }
        Ok(Statement::Position(position, inlined_at, callers))
    }

    fn labelled_or_instruction(&mut self) -> Result<Statement<'t>> {
        let line = self.lexer.line;
        let guard = match self.accept_mark('@')? {
            true => Some(self.value()?),
            false => None,
        };
        let Token::Word(opcode) = self.token else {
            return self.expected("an instruction");
        };
        self.advance()?;
        Ok(if guard.is_some() || !self.accept_mark(':')? {
            let operands = self.until(';', Self::operand)?;
            Statement::Instruction(Instruction {
                line,
                guard,
                opcode,
                operands,
            })
        } else if self.accept(Token::Word(".branchtargets"))? {
            Statement::Targets(opcode, self.until(';', Self::word)?)
        } else if self.accept(Token::Word(".callprototype"))? {
            Statement::Prototype(Box::new(Function {
                name: opcode,
                ..self.call_prototype()?
            }))
        } else {
            Statement::Label(opcode)
        })
    }

    fn operand(&mut self) -> Result<Operand<'t>> {
        if self.accept_mark('[')? {
            let address = self.value()?;
            return self.mark(']').map(|()| Operand::Address(address));
        }
        for (open, close) in [('{', '}'), ('(', ')')] {
            if self.accept_mark(open)? {
                return self.until(close, Self::value).map(Operand::List);
            }
        }
        let value = self.value()?;
        Ok(match self.accept_mark('|')? {
            true => Operand::List(vec![value, self.value()?]),
            false => Operand::Value(value),
        })
    }
}
