"""What a memory says of something that has one value at a time, such as a name or a home."""

import polars as pl

from whyforget.analysis.wording import terms

_NOUNS = (
    r"[a-z]*name|age|birthday|birthdate|date of birth|address|e-?mail|"
    r"phone|mobile|number|city|hometown|location|"
    r"country|time ?zone|employer|company|job|title|role|occupation|"
    r"profession|manager|boss|wife|husband|spouse|"
    r"partner|doctor|dentist|landlord|status|plan|tier|size|budget|salary|rent|deadline|pronouns|blood type|"
    r"editor|ide|shell|theme|database|framework|provider|version|port|branch|region|"
    r"currency|language|bank|car|laptop|os|network|system|server|model|"
    r"nombre|apellido|dirección|teléfono|correo|ciudad|adresse|[a-z]*nummer|wohnort|arbeitgeber|beruf|"
    r"nom|prénom|numéro|téléphone|ville|nome|sobrenome|endereço|telefone|cidade"
)
_ONLY = (
    r"favou?rite|preferred|default|primary|main|current|favorit[oa]|préférée?|preferid[oa]|lieblings[^ ,;:]+"
)
_JOBS = (
    r"teacher|nurse|doctor|engineer|developer|designer|lawyer|accountant|chef|student|analyst|architect|"
    r"baker|scientist|pharmacist|dentist|journalist|electrician|plumber|consultant|librarian"
)
_IS = r"(?: (?:is|are|es|ist|lautet|est|é|è)(?: set to)? | (?:has |was )?(?:changed|set|updated) to | ?[:=] )"
_UNSPACED_NOUNS = (
    r"名字|姓名|姓氏?|电话|電話|号码|號碼|番号|地址|住所|邮箱|アドレス|生日|誕生日|职业|職業|工作|名前|"
    r"勤務先|公司|会社|系统|システム|软件|ソフト|编辑器|エディター?|数据库|データベース|语言|言語|经理|上司"
)
# A word is spelled [^ ,;:], since \w in a counted repeat is slow to compile.
_WHO = r"^(?P<who>(?:[^ ,;:]+ ){0,3}?)(?:is |has |have )?"
_VALUE = r"(?P<value>.+)"

# The attribute, whether two values of it surely conflict, and how it is said.
_PATTERNS = [
    (
        "",
        True,
        rf"^(?P<who>(?:[^ ,;:]+ ){{0,4}}?(?:{_NOUNS})(?: (?:of|for|de|du|do|"
        rf"des)(?: [^ ,;:]+){{1,3}}?)?){_IS}{_VALUE}",
    ),
    ("", True, rf"^(?P<who>(?:[^ ,;:]+ ){{0,3}}?(?:{_ONLY})(?: [^ ,;:]+){{0,4}}?){_IS}{_VALUE}"),
    ("", True, rf"^(?P<value>[^,;]+?) is (?:her |his |their |my )?(?P<who>(?:{_ONLY})(?: [^ ,;:]+){{1,2}})$"),
    (
        "",
        True,
        rf"^(?P<who>.{{0,12}}?(?:{_UNSPACED_NOUNS}|(?:最喜欢|最喜歡|最爱|好きな|"
        rf"默认).{{1,6}}?))(?:是|改为|改成|为|叫|は|:|使用|用){_VALUE}",
    ),
    ("name", True, rf"{_WHO}(?:called|named|goes by|se llama|heißt|s'appelle|se chama|chama-se) {_VALUE}"),
    (
        "home",
        True,
        rf"{_WHO}(?:(?:lives?|living|resides?|based|settled) in|(?:moved|relocated) to|viv[eo] (?:en|"
        rf"em|a)|se mudó a|(?:wohn|leb)[te] in|(?:habite|vit) (?:à|a|en|au)|a déménagé à|mor[ao] (?:em|"
        rf"n[oa])|mudou-se para|abita a|woont in|жив[её]т в) {_VALUE}",
    ),
    ("home", True, rf"^(?P<who>.{{0,6}}?)(?:居?住在|搬到了?|搬去了?){_VALUE}"),
    ("home", True, r"^(?P<who>(?:.{1,6}?は)?)(?P<value>.+?)(?:に住んで|に引っ越し|在住)"),
    (
        "employer",
        True,
        rf"{_WHO}(?:work(?:s|ing)?(?: as [^,;]+?)? (?:at|for)|employed (?:at|by)|"
        rf"(?:started |took |got )?(?:a )?new job at|trabaja (?:en|para)|arbeitet bei|"
        rf"travaille chez|trabalha (?:na|no|em|para)|работает в) {_VALUE}",
    ),
    ("employer", True, r"^(?P<who>.{0,6}?)在(?P<value>.+?)(?:工作|上班)"),
    ("employer", True, r"^(?P<who>(?:.{1,6}?は)?)(?P<value>.+?)(?:で働いて|に勤めて|に勤務|に転職)"),
    (
        "job",
        True,
        rf"{_WHO}(?:work(?:s|ing)?(?: at [^,;]+?)? as|trabaja como|"
        rf"arbeitet als|travaille comme|trabalha como) {_VALUE}",
    ),
    ("job", False, rf"{_WHO}(?:is|became) an? (?:[a-z]+ )?(?P<value>{_JOBS})\b"),
    ("home", True, r"^(?P<who>(?:[^ ]+ )?)(?P<value>[^ ]+)에 (?:산다|살고|삽니다|거주)"),
    (
        "age",
        True,
        rf"{_WHO}(?:tiene |ist |a |tem |turned )?(?P<value>\d+) (?:years? old|años|jahre alt|ans|anos)$",
    ),
    ("spouse", True, rf"{_WHO}(?:married|engaged) to {_VALUE}"),
    ("marriage", False, rf"{_WHO}(?:got )?(?P<value>single|married|divorced|widowed)(?:$| to )"),
    ("diet", False, rf"{_WHO}(?:an? )?(?P<value>vegan|vegetarian|pescatarian|eats meat)$"),
    ("car", False, rf"{_WHO}drives an? {_VALUE}"),
    ("plan", True, rf"{_WHO}(?:on|upgraded to|downgraded to) the (?P<value>[^ ,;:]+) (?:plan|tier)$"),
    ("tool", False, r"^(?:[^ ,;:]+ ){0,3}?(?:uses?|using|switched to) (?P<value>.+?) (?P<who>(?:as|for) .+)"),
    (
        "choice",
        True,
        r"^(?P<who>(?:[^ ,;:]+ ){0,2}?)(?:prefers?|uses?|likes?|"
        r"wants?) (?:the )?(?P<value>dark|light) (?:mode|theme)",
    ),
    (
        "indent",
        True,
        r"^(?P<who>(?:[^ ,;:]+ ){0,2}?)(?:prefers?|uses?|"
        r"indents? with) (?P<value>tabs|spaces)(?:$| over| for ind)",
    ),
]
_AFTERTHOUGHT = (
    r"(?:[;,。、(]|\. | (?:and|but|with|since|because|after|last|this|in \d+|for|at|as|where|which) ).*"
)


def attributes(memories: pl.DataFrame) -> pl.DataFrame:
    """One row for each value that a memory gives: `n`, `group`, `key`, `value` (terms), `sure`."""
    texts = memories.select(pl.col("text").unique())
    found = pl.concat(
        texts.filter(pl.col("text").str.contains(pattern))
        .select("text", parts=pl.col("text").str.extract_groups(pattern))
        .select(
            "text",
            *(pl.col("parts").struct[part] for part in ("who", "value")),
            name=pl.lit(name),
            sure=pl.lit(sure),
        )
        for name, sure, pattern in _PATTERNS
    )
    # A denial gives no value, and a wish or a memory of the past gives none for today.
    unreal = (
        r"\b(?:wants?|plans? to|hopes?|would|might|may|will|if|used to|was|were|had|"
        r"once|considering|likes?|loves?|enjoys?)\b|想|打算|以前|曾"
    )
    whom = (
        pl.col("who")
        .str.replace_all(r"\b(?:new|current)\b|新しい|新的?", "")
        .str.replace("favourite", "favorite")
    )
    found = found.filter(~pl.col("who").str.contains(unreal)).with_columns(
        who=whom, value=pl.col("value").str.replace(_AFTERTHOUGHT, "")
    )
    found = found.with_columns(
        key=terms(found["who"]).list.join(" ") + " " + found["name"], value=terms(found["value"])
    )
    # "Her manager is kind" describes, where "her manager is Ana" names.
    describable = pl.col("who").str.contains(
        r"(?:manager|boss|wife|husband|spouse|partner|doctor|dentist|landlord|job|company|city|hometown|plan|"
        r"database|phone|editor|bank|role|car|laptop|network|system|server|model)$"
    ) & (pl.col("name") == "")
    names = pl.col("content").str.contains(r"(?:\b(?:is|are|to)|[:=]) (?:now )?(?:an? )?(?:\p{Lu}|[+(]?\d)")
    return (
        memories.filter(~pl.col("negative"))
        .join(found, on="text")
        .filter(pl.col("value").list.len().is_between(1, 8), ~describable | names)
        .select("n", "group", pl.col("key").str.strip_chars(), "value", "sure")
    )
