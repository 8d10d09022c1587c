"""Film titles as MovieLens writes them, as people read them, and as keys that forgive spelling."""

import re
import unicodedata

_ARTICLES = (
    "The|A|An|Le|La|Les|L'|Un|Une|Il|Lo|I|Gli|Una|El|Los|Las|Der|Die|Das|Ein|Eine|De|Het|Den|Det|En|O|Os"
)
_MOVED_ARTICLE = re.compile(rf"(.+?), ({_ARTICLES})(: .*)?", re.IGNORECASE)
_YEAR = re.compile(r"\(((?:18|19|20)\d\d)(?:[-–]\d{0,4})?\)$")
_LAST_BRACKETS = re.compile(r"(?<=\S)\s+\(((?:[^()]|\([^()]*\))*)\)$")
_ALSO_KNOWN_AS = re.compile(r"^a\.?k\.?a\.?\s+", re.IGNORECASE)
_SUBTITLE_BREAK = re.compile(r":\s+|\s+[-–—]\s+|,? or:?\s+(?=[A-Z(])")
# Accents, apostrophes and the dots between initials, none of which ends a word.
_INSIDE_WORD = re.compile(r"[\u0300-\u036f'’‘`]|\.(?<=\b[a-z]\.)(?=[a-z]\b)")
_WORD = re.compile(r"[^\W_]+")
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
)

FILLERS = frozenset({"the", "a", "an", "and"})
_PART_WORDS = frozenset({"part", "pt", "vol", "volume", "chapter", "episode"})
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii"
_SPELLED = "one two three four five six seven eight nine ten eleven twelve thirteen"
_DIGITS = {word: str(value) for words in (_ROMAN, _SPELLED) for value, word in enumerate(words.split(), 1)}
# The numerals that cannot be a word, or the start of one that someone is still typing.
SEQUEL_NUMBERS = {word: _DIGITS[word] for word in ("ii", "iii", "iv", "vii", "viii", "ix")}

# No real title comes near this; the rest of a longer text is ignored, which bounds the work on it.
LONGEST_TITLE = 300


def split_year(title: str) -> tuple[str, int | None]:
    """Split "Heat (1995)" into ("Heat", 1995). A span of years gives its first, and no year None."""
    title = title.strip()
    found = _YEAR.search(title)
    if not found or found.start() == 0:
        return title, None
    return title[: found.start()].rstrip(), int(found[1])


def names(title: str) -> list[str]:
    """The main title, then the other titles that follow it in brackets, each with its article in front."""
    main = split_year(title)[0][:LONGEST_TITLE]
    others: list[str] = []
    while main.endswith(")") and (found := _LAST_BRACKETS.search(main)):
        others.insert(0, _ALSO_KNOWN_AS.sub("", found[1].strip()))
        main = main[: found.start()]
    return [_article_first(name) for name in (main, *filter(None, others))]


def display_title(title: str) -> str:
    """The main title alone, as plain text: "The Matrix" from "Matrix, The (1999)"."""
    return names(title)[0]


def _article_first(name: str) -> str:
    found = _MOVED_ARTICLE.fullmatch(name) if ", " in name else None
    # "Die, Mommie, Die" ends in a word that only looks like a moved article.
    if not found or name.startswith(f"{found[2]},"):
        return name
    rest, article, subtitle = found.groups("")
    space = "" if article.endswith("'") else " "
    return f"{article}{space}{rest}{subtitle}"


def words(text: str) -> list[str]:
    """The words of a text, in lower case, without accents or punctuation. "&" reads as "and"."""
    text = text.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    text = _INSIDE_WORD.sub("", text).replace("&", " and ")
    return _WORD.findall(text) or text.split()


def exact_key(name: str) -> str:
    """Equal for titles that differ in case, accents, punctuation or spacing only."""
    return "".join(words(name))


def loose_words(name: str) -> list[str]:
    """`words` without English articles, "and" or "part", and with numerals as digits."""
    every = words(name)
    kept = [_DIGITS.get(word, word) for word in every if word not in FILLERS and word not in _PART_WORDS]
    return kept or every


def loose_key(name: str) -> str:
    """Equal for "The Godfather: Part II" and "Godfather 2"."""
    return "".join(loose_words(name))


def sections(name: str) -> list[str]:
    """A title cut at its subtitles: "Alien: Covenant" -> ["Alien", "Covenant"]."""
    return [section for section in _SUBTITLE_BREAK.split(name) if section.strip()]
