"""Live memories of one user that cannot both hold."""

from collections.abc import Iterator

import polars as pl

from whyforget.health.findings import Finding
from whyforget.health.terms import DAYS, NEGATION, lacks, same_subject, sharing, side_by_side, terms
from whyforget.model.text import quote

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
_CHOOSER = r"^(?P<who>(?:[^ ,;:]+ ){0,2}?)"
_VALUE = r"(?P<value>.+)"

_SINGLE = {
    "": (  # the sentence itself names the attribute
        rf"^(?P<who>(?:[^ ,;:]+ ){{0,4}}?(?:{_NOUNS})(?: (?:of|for|de|du|do|des)(?: [^ ,;:]+){{1,3}}?)?)"
        rf"{_IS}{_VALUE}",
        rf"^(?P<who>(?:[^ ,;:]+ ){{0,3}}?(?:{_ONLY})(?: [^ ,;:]+){{0,4}}?){_IS}{_VALUE}",
        rf"^(?P<value>[^,;]+?) is (?:her |his |their |my )?(?P<who>(?:{_ONLY})(?: [^ ,;:]+){{1,2}})$",
        rf"^(?P<who>.{{0,12}}?(?:{_UNSPACED_NOUNS}|(?:最喜欢|最喜歡|最爱|好きな|默认).{{1,6}}?))"
        rf"(?:是|改为|改成|为|叫|は|:|使用|用){_VALUE}",
    ),
    "name": (rf"{_WHO}(?:called|named|goes by|se llama|heißt|s'appelle|se chama|chama-se) {_VALUE}",),
    "home": (
        rf"{_WHO}(?:(?:lives?|living|resides?|based|settled) in|(?:moved|relocated) to|viv[eo] (?:en|em|a)|"
        rf"se mudó a|(?:wohn|leb)[te] in|(?:habite|vit) (?:à|a|en|au)|a déménagé à|mor[ao] (?:em|n[oa])|"
        rf"mudou-se para|abita a|woont in|жив[её]т в) {_VALUE}",
        rf"^(?P<who>.{{0,6}}?)(?:居?住在|搬到了?|搬去了?){_VALUE}",
        r"^(?P<who>(?:.{1,6}?は)?)(?P<value>.+?)(?:に住んで|に引っ越し|在住)",
        r"^(?P<who>(?:[^ ]+ )?)(?P<value>[^ ]+)에 (?:산다|살고|삽니다|거주)",
    ),
    "employer": (
        rf"{_WHO}(?:work(?:s|ing)?(?: as [^,;]+?)? (?:at|for)|employed (?:at|by)|"
        rf"(?:started |took |got )?(?:a )?new job at|trabaja (?:en|para)|arbeitet bei|"
        rf"travaille chez|trabalha (?:na|no|em|para)|работает в) {_VALUE}",
        r"^(?P<who>.{0,6}?)在(?P<value>.+?)(?:工作|上班)",
        r"^(?P<who>(?:.{1,6}?は)?)(?P<value>.+?)(?:で働いて|に勤めて|に勤務|に転職)",
    ),
    "job": (
        rf"{_WHO}(?:work(?:s|ing)?(?: at [^,;]+?)? as|trabaja como|"
        rf"arbeitet als|travaille comme|trabalha como) {_VALUE}",
    ),
    "age": (
        rf"{_WHO}(?:tiene |ist |a |tem |turned )?(?P<value>\d+) (?:years? old|años|jahre alt|ans|anos)$",
    ),
    "port": (rf"{_WHO}(?:(?:runs?|running|listens?|listening) )?(?:on|at|uses) port (?P<value>\d+)\b",),
    "spouse": (rf"{_WHO}(?:married|engaged) to {_VALUE}",),
    "plan": (rf"{_WHO}(?:on|upgraded to|downgraded to) the (?P<value>[^ ,;:]+) (?:plan|tier)$",),
    "choice": (rf"{_CHOOSER}(?:prefers?|uses?|likes?|wants?) (?:the )?(?P<value>dark|light) (?:mode|theme)",),
    "indent": (rf"{_CHOOSER}(?:prefers?|uses?|indents? with) (?P<value>tabs|spaces)(?:$| over| for ind)",),
}
"""The attributes that have only one value, each with the ways to say it."""
_USUALLY_SINGLE = {
    "job": (rf"{_WHO}(?:is|became) an? (?:[a-z]+ )?(?P<value>{_JOBS})\b",),
    "marriage": (rf"{_WHO}(?:got )?(?P<value>single|married|divorced|widowed)(?:$| to )",),
    "diet": (rf"{_WHO}(?:an? )?(?P<value>vegan|vegetarian|pescatarian|eats meat)$",),
    "car": (rf"{_WHO}drives an? {_VALUE}",),
    "tool": (r"^(?:[^ ,;:]+ ){0,3}?(?:uses?|using|switched to) (?P<value>.+?) (?P<who>(?:as|for) .+)",),
}
_AFTERTHOUGHT = (
    r"(?:[;,。、(]|\. | (?:and|but|with|since|because|after|last|this|in \d+|for|at|as|where|which) ).*"
)
_ONE_OF_SEVERAL = (
    r"\b(?:daughter|son|child|kid|baby|sister|brother|sibling|friend|colleague|coworker|neighbou?r|cousin|aunt|"
    r"uncle|niece|nephew|grand[mpfsdc][a-z]*[^s ]|client|customer|dog|puppy|cat|kitten|pet|horse|rabbit|bird|"
    r"turtle|hij[oa]|herman[oa]|amig[oa]|perr[oa]|gat[oa]|tochter|sohn|schwester|bruder|hund|katze|fille|fils|"
    r"sœur|frère|chien|filh[oa]|irmão?|cachorro)\b|女儿|儿子|朋友|同事|息子|[娘狗猫犬]"
)
_INDEFINITE = r"(?:^|\b(?:has|have|owns?|got|adopted|tiene|hat|a|tem) )(?:an?|another|un[ae]?|eine?n?|uma?) "


def _one_of_several(text: pl.Expr) -> pl.Expr:
    """Whether it speaks of a dog, a daughter or the like. "Has one dog" counts them instead."""
    uncounted = text.str.replace(r"\b(?:one|1|only|eldest|oldest|youngest|best) \w+", "")
    return uncounted.str.contains(_ONE_OF_SEVERAL)


def _matching(memories: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """Those whose `text` has the pattern, with a column for each of its groups."""
    text = pl.col("text")
    found = memories.filter(text.str.contains(pattern))
    return found.with_columns(text.str.extract_groups(pattern).struct.unnest())


def _attributes(memories: pl.DataFrame) -> pl.DataFrame:
    """One row for each value that a memory gives: `n`, `group`, `key`, `value` (terms), `sure`."""
    texts = memories.select(pl.col("text").unique())
    found = pl.concat(
        _matching(texts, pattern).select("text", "who", "value", name=pl.lit(name), sure=sure)
        for attributes, sure in ((_SINGLE, True), (_USUALLY_SINGLE, False))
        for name, patterns in attributes.items()
        for pattern in patterns
    )
    # A denial gives no value, and a wish or a memory of the past gives none for today.
    unreal = (
        r"\b(?:wants?|plans? to|hopes?|would|might|may|will|if|used to|was|were|had|"
        r"once|considering|likes?|loves?|enjoys?)\b|想|打算|以前|曾"
    )
    who = pl.col("who")
    whom = who.str.replace_all(r"\b(?:new|current)\b|新しい|新的?", "").str.replace("favourite", "favorite")
    # A second name or age is a second dog or daughter, and a second home may be.
    several = _one_of_several(who)
    tells_apart = (who + pl.col("name")).str.contains(r"(?:name|age|birthday|nombre|nome?|名字|名前)\s*$")
    another = who.str.contains(_INDEFINITE) | several & tells_apart
    found = found.filter(~who.str.contains(unreal), ~another).with_columns(
        sure=pl.col("sure") & ~several, who=whom, value=pl.col("value").str.replace(_AFTERTHOUGHT, "")
    )
    found = found.with_columns(
        key=terms(found["who"]).list.join(" ") + " " + found["name"], value=terms(found["value"])
    )
    # "Her manager is kind" describes, where "her manager is Ana" names.
    describable = who.str.contains(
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


_MOST_VALUES = 3
"""A sentence that comes with more numbers than this is a log, not a fact that changed."""

_NUMBER = (
    rf"{DAYS}|\d+(?:[.,:/-]\d+)*(?: ?[ap]m\b|st\b|nd\b|rd\b|th\b)?|"
    rf"[一二两三四五六七八九十百]+[点岁个只歳時人]"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
)
_LABEL = (
    r"(?:#|\b(?:order|ticket|invoice|issue|case|step|item|fact|memory|"
    r"note|task|chapter|session|pr|bug|id|rule|"
    r"entry|episode|day|week)\W{0,2}|\b[a-z]+[-_]?|订单|注文|第)\d|^\d+\W"
)
# A day that says when something applies, not when it is.
_OCCASION = (
    rf"^(?:if|when|for|on)\b.*(?:{DAYS})|\ban? (?:{DAYS})|\b(?:whose|"
    rf"might)\b|\bon \d{{4}}-|(?:{DAYS}) and [a-z]+s "
)
_CHANGES = [
    r"\b(?:switch|mov|chang|migrat|relocat|upgrad|downgrad|renam|"
    r"reschedul|transferr|cambi|mud|pas|wechsel|déménag)\w*"
    r".*? (?:from|de|von) (?P<old>.+?) (?:to|a|à|para|zu|auf|nach) (?P<new>[^,;]+)",
    r"\bvon (?P<old>.+?) (?:zu|auf|nach) (?P<new>.+?) (?:gewechselt|"
    r"umgestiegen|umgezogen|gezogen|umgestellt|geändert|verschoben)",
    r"\b(?:switch|mov|chang|migrat|relocat)[a-z]* to (?P<new>.+?) from (?P<old>[^,;]+)",
    r"\breplaced (?P<old>.+?) (?:with|by) (?P<new>[^,;]+)",
    r"\b(?:uses?|using|prefers?|drinks?) (?P<new>.+?) (?:instead of|rather than) (?P<old>[^,;]+)",
    r"\bleft (?P<old>.+?) (?:and joined|to join|and works at) (?P<new>[^,;]+)",
    r"[从從由](?P<old>.+?)(?:改为|改為|改成|改用|改到|换成|換成|换为|换到|"
    r"搬到|变为|变成|切换到|迁移到)(?P<new>[^,;。]+)",
    r"(?P<old>[^はをが、]+)から(?P<new>.+?)[にへ](?:変|乗り換|引っ越|切り替|移|転職)",
]
_TERMS, _OTHER_TERMS = pl.col("terms"), pl.col("terms_other")
_BOTH = ("n", "n_other")


def conflicting(memories: pl.DataFrame) -> pl.DataFrame:
    """Each outdated memory (`n_other`) with the newest that contradicts it (`n`)."""
    rules = (_other_value, _other_setting, _other_number, _denied, _changed, _reversed)
    pairs = pl.concat(rule(memories).select(*_BOTH, "sure") for rule in rules)
    return pairs.sort("n", "sure", "n_other").unique("n_other", keep="last", maintain_order=True)


def _against_newest(claims: pl.DataFrame) -> pl.DataFrame:
    """The newest of each `key`, beside each older one."""
    claims = claims.filter(pl.len().over("group", "key") > 1)
    newest = claims.sort("n").unique(["group", "key"], keep="last")
    return newest.join(claims, on=["group", "key"], suffix="_other").filter(pl.col("n") != pl.col("n_other"))


def _other_value(memories: pl.DataFrame) -> pl.DataFrame:
    """A second value of an attribute, such as another home."""
    new, old = pl.col("value"), pl.col("value_other")
    pairs = _against_newest(_attributes(memories)).filter(lacks(new, old) > 0, lacks(old, new) > 0)
    # "Lives in Porto" and "lives in a small flat" answer different questions.
    name = r"\b(?:in|at|for|to|by|en|em|à|a|bei|chez|para|na|no|в) (?:the )?\p{Lu}"
    alike = pl.col("content").str.contains(name) == pl.col("content_other").str.contains(name)
    pairs = side_by_side(pairs.select(*_BOTH, "sure", "key"), memories)
    return pairs.filter(~pl.col("key").str.contains("(?:home|employer)$") | alike, same_subject())


def _other_setting(memories: pl.DataFrame) -> pl.DataFrame:
    """One thing's setting under two headings of a file. Never sure, as headings may tell things apart."""
    stage = r"\b(?:prod(?:uction)?|staging|dev(?:elopment)?|test|local|ci)\b"
    in_files = memories.filter(pl.col("file").is_not_null()).with_columns(
        group=pl.col("n").first().over("scope", "file"), stage=pl.col("place").str.extract(stage, 0)
    )
    pairs = _other_value(in_files.filter(pl.col("text").str.contains(r"\b(?:port|version|region|branch)\b")))
    return pairs.filter(
        pl.col("key").str.contains(r" (?:port|version|region|branch)$"),
        pl.col("place") != pl.col("place_other"),
        (pl.col("stage") == pl.col("stage_other")).fill_null(True),
    ).with_columns(sure=False)


def _other_number(memories: pl.DataFrame) -> pl.DataFrame:
    """The same sentence with another number or day."""
    text, value, key = pl.col("text"), pl.col("value"), pl.col("key")
    tells_apart = text.str.contains(rf"{_INDEFINITE}|\bold\b|\bis \d+$|\bborn\b|años|jahre|[岁歳]")
    claims = (
        memories.filter(text.str.contains(_NUMBER), ~pl.col("event"))
        .filter(~text.str.contains(f"{_LABEL}|{_OCCASION}"), ~(_one_of_several(text) & tells_apart))
        .select("n", "group", key=text.str.replace_all(_NUMBER, "#"), value=text.str.extract_all(_NUMBER))
        .with_columns(key.str.replace_all(r"s\b", ""))
        .with_columns(value.list.eval(pl.element().str.replace_all(r"[, ]|:00|s$", "")))
        .filter(key.str.contains(r"\w"), value.list.join(" ").n_unique().over("group", "key") <= _MOST_VALUES)
    )
    # With two changes, as in "opens at 9 on Monday" and "at 10 on Sunday", both can hold.
    pairs = _against_newest(claims).filter(lacks(value, pl.col("value_other")) == 1)
    day = value.list.set_difference("value_other").list.first().str.contains(DAYS)
    another = key.str.contains(r"\b(?:ha|have) an? ") | _one_of_several(key.str.replace(r"# \w+", ""))
    return pairs.with_columns(sure=~day & ~another & key.str.contains(r"\b(?:i|are|ha)\b|是|は"))


def _denied(memories: pl.DataFrame) -> pl.DataFrame:
    """One memory denies what another says."""
    denials = memories.filter("negative")
    # Only the clause with the negation is denied: "no longer runs and swims instead".
    clause = (
        denials["text"]
        .str.replace_all(r" and (.* instead|(?:[a-z]+s|no longer|stopped|quit|never|[a-z]+n't) )", ";$1")
        .str.replace_all(r"[,。]| (?:but|because|since) | (?:last |in \d{4})[^;,]*", ";")
        .str.extract(rf"([^;]*(?:{NEGATION})[^;]*)")
        .fill_null("")
    )
    denials = denials.with_columns(
        clause=clause, terms=terms(clause).list.filter(~pl.element().is_in(["más", "mai", "plus", "mehr"]))
    )
    pairs = sharing(memories, denials).join(denials.select("n", "clause", denied="terms"), on="n")
    pairs = side_by_side(pairs, memories)
    extra = lacks(_OTHER_TERMS, pl.col("denied"))
    ended = pl.col("clause").str.contains(
        r"\b(?:no longer|any ?more|stopped|quit|g[ai]ven? up|ya no|mehr|plus|mais)\b|不再|戒|やめ"
    )
    ended &= pl.col("n") > pl.col("n_other")
    return pairs.filter(
        ~pl.col("negative_other"),
        ~pl.col("event_other"),
        same_subject(),
        (extra == 0)
        | (extra <= pl.when(ended).then(4).otherwise(2)) & (ended | (pl.col("denied").list.len() > 1)),
        # "No coffee after dinner" leaves room for coffee.
        ended | (lacks(_TERMS, _OTHER_TERMS) == 0),
    ).select(n=pl.max_horizontal(*_BOTH), n_other=pl.min_horizontal(*_BOTH), sure=(extra == 0) | ended)


def _changed(memories: pl.DataFrame) -> pl.DataFrame:
    """One memory tells of a change from what another says."""
    stated = memories.filter(~pl.col("negative"))["n", "group", "text"]
    changes = pl.concat(_matching(stated, pattern)["n", "group", "old", "new"] for pattern in _CHANGES)
    changes = changes.unique("n", keep="first")
    changes = changes.with_columns(terms=terms(changes["old"]), new=terms(changes["new"]))
    pairs = (
        sharing(memories, changes)
        .filter(pl.col("n") > pl.col("n_other"))
        .join(changes.select("n", "new", old="terms"), on="n")
        .join(changes.select(n_other="n", left="terms"), on="n_other", how="left")
    )
    pairs = side_by_side(pairs, memories)
    rest = _OTHER_TERMS.list.set_difference("old")
    holds = pl.col("text_other").str.contains(
        r"\b(?:us(?:es?|ing)|liv(?:es?|ing)|work(?:s|ing)?|prefers?|drinks?|drives?|runs? on|based|usa|vive|"
        r"(?:be)?nutzt|verwendet|wohnt|utilise|habite|mora)\b|[用住使]|工作|働"
    )
    alike = lacks(rest, _TERMS) * 2 <= rest.list.len()
    chained = pl.col("left").is_not_null()
    return pairs.filter(
        same_subject(),
        ~pl.col("negative_other"),
        lacks(pl.col("new").list.set_difference("old").list.head(1), _OTHER_TERMS) > 0,
        pl.when(chained)
        .then(lacks(pl.col("old"), pl.col("left").fill_null([])) > 0)
        .otherwise(~pl.col("event_other") & (alike | holds & (rest.list.len() <= 5))),
    ).with_columns(sure=alike | holds & (rest.list.len() <= 2))


def _reversed(memories: pl.DataFrame) -> pl.DataFrame:
    """Prefers A to B, and B to A."""
    pattern = r"^(?P<who>.*?)prefers? (?P<first>.+?) (?:over|to|rather than) (?P<second>.+)"
    parts = _matching(memories.filter(~pl.col("negative"))["n", "group", "text"], pattern)
    both = [pl.min_horizontal("first", "second"), pl.max_horizontal("first", "second")]
    claims = parts.with_columns(key=pl.concat_str("who", *both, separator="|"))
    return _against_newest(claims).filter(pl.col("first") != pl.col("first_other")).with_columns(sure=True)


def conflicts(memories: pl.DataFrame, pairs: pl.DataFrame) -> Iterator[Finding]:
    """One finding for each newer memory, first those where it is forgotten while an older one is kept."""
    worst = (pl.col("status") != "kept") & (pl.col("status_other") == "kept")
    dated = (pl.col("at") > pl.col("at_other")).fill_null(False)
    groups = (
        side_by_side(pairs, memories)
        .with_columns(worst=worst)
        .sort("worst", "n_other", descending=True)
        .group_by("n", "scope", "id", "row", "content", "status")
        .agg(pl.first("content_other", "worst"), "id_other", "row_other", pl.all("sure"), dated=dated.all())
        .sort("worst", "sure", "n", descending=True)
    )
    mend = "If the newer one holds, supersede the older."
    for _, scope, id, row, content, status, older, is_worst, ids, rows, sure, is_dated in groups.iter_rows():
        more = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
        message = (
            f"{quote(content, 60)} {'' if sure else 'possibly '}conflicts with "
            f"the {'older' if is_dated else 'earlier-listed'} {quote(older, 60)}{more}."
        )
        if is_worst and status == "evicted":
            message += " The cap keeps the old and evicts the new."
        elif is_worst:
            message += " The old is kept and the new has faded."
        yield Finding("conflict", (id, *ids), message, mend, scope, (row, *rows), sure)
