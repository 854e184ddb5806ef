//! Names on their way into C++: each is checked, so that a user's text cannot become code.

use codelet_ir::vliw::is_symbol;

const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile \
    wchar_t while xor xor_eq half compute isExternalCodelet NULL";

const TYPE_WORDS: [&str; 9] = ["bool", "char", "short", "int", "long", "signed", "unsigned", "half", "float"];

pub fn identifier(name: &str) -> Result<&str, String> {
    if is_symbol(name) && !KEYWORDS.split_whitespace().any(|keyword| keyword == name) {
        Ok(name)
    } else {
        Err(format!("`{}` cannot be a name in a C++ vertex class: rename it", name.escape_debug()))
    }
}

/// A name with the namespaces around it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path<'a> {
    pub namespaces: Vec<&'a str>,
    pub name: &'a str,
}

impl<'a> Path<'a> {
    fn parse(text: &'a str) -> Result<Path<'a>, String> {
        let mut namespaces = text.split("::").map(|part| identifier(part.trim())).collect::<Result<Vec<_>, _>>()?;
        let name = namespaces.pop().unwrap_or_default();
        Ok(Path { namespaces, name })
    }

    /// `declaration` inside this path's namespaces.
    pub fn enclose(&self, declaration: &str) -> String {
        let open: String = self.namespaces.iter().map(|name| format!("namespace {name} {{\n")).collect();
        let close: String = self.namespaces.iter().rev().map(|name| format!("}} // namespace {name}\n")).collect();
        format!("\n{open}{declaration}{close}")
    }

    fn qualified(&self) -> String {
        self.namespaces.iter().chain([&self.name]).map(|name| format!("::{name}")).collect()
    }
}

/// A template argument.
pub enum Argument<'a> {
    Type(String),
    Bool(bool),
    Number(i64),
    Enumerator(Path<'a>, &'a str),
    /// A class that only tells instances apart.
    Tag(Path<'a>),
}

impl<'a> Argument<'a> {
    /// In `a::B::C`, a capital tells that `B` is an enumeration, unless it is a namespace of `class`.
    fn parse(text: &'a str, class: &Path) -> Result<Argument<'a>, String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        if !words.is_empty() && words.iter().all(|word| TYPE_WORDS.contains(word)) {
            Ok(Argument::Type(words.join(" ")))
        } else if let Ok(value) = text.parse() {
            Ok(Argument::Bool(value))
        } else if let Ok(value) = text.parse() {
            Ok(Argument::Number(value))
        } else {
            let path = Path::parse(text).map_err(|_| {
                let kinds = "a scalar type, a bool, a number, a class or an enumerator such as `Op::ADD`";
                format!("the template argument `{}` is not {kinds}", text.escape_debug())
            })?;
            Ok(match path.namespaces.split_last() {
                Some((name, outer))
                    if name.starts_with(char::is_uppercase) && !class.namespaces.starts_with(&path.namespaces) =>
                {
                    Argument::Enumerator(Path { namespaces: outer.to_vec(), name }, path.name)
                }
                _ => Argument::Tag(path),
            })
        }
    }

    /// The template parameter that takes it.
    pub fn parameter(&self) -> String {
        match self {
            Argument::Type(_) | Argument::Tag(_) => "typename".into(),
            Argument::Bool(_) => "bool".into(),
            Argument::Number(_) => "long long".into(),
            Argument::Enumerator(enumeration, _) => enumeration.qualified(),
        }
    }

    fn spelling(&self) -> String {
        match self {
            Argument::Type(name) => name.clone(),
            Argument::Bool(value) => value.to_string(),
            Argument::Number(value) => value.to_string(),
            Argument::Enumerator(enumeration, name) => format!("{}::{name}", enumeration.qualified()),
            Argument::Tag(path) => path.qualified(),
        }
    }
}

/// An exported name such as `popops::Cast<half,float>`.
pub struct ClassName<'a> {
    pub path: Path<'a>,
    pub arguments: Vec<Argument<'a>>,
}

impl<'a> ClassName<'a> {
    pub fn parse(export: &'a str) -> Result<ClassName<'a>, String> {
        let template = export.trim().strip_suffix('>').and_then(|text| text.split_once('<'));
        let path = Path::parse(template.map_or(export, |(path, _)| path))?;
        let arguments = template.into_iter().flat_map(|(_, list)| list.split(','));
        let arguments = arguments.map(|text| Argument::parse(text.trim(), &path)).collect::<Result<_, _>>()?;
        Ok(ClassName { path, arguments })
    }

    /// As it is written inside its namespace.
    pub fn local(&self) -> String {
        let arguments: Vec<String> = self.arguments.iter().map(Argument::spelling).collect();
        if arguments.is_empty() {
            self.path.name.into()
        } else {
            format!("{}<{}>", self.path.name, arguments.join(", "))
        }
    }
}
