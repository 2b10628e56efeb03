import json

from builders import TODAY, jsonl, memory, store_of
from whyforget import Study

# Each is invented. Known shapes are joined here, so that no scanner takes this file for a leak.
SECRETS = [
    ("The till password is {}", "Made-Up-4471"),
    ("wifi password: {}", "sunflower"),
    ("Her passphrase is {}.", "purple horse battery staple"),
    ("The password to the safe is '{}'", "open sesame"),
    ("Changed his password to {} on Monday", "Tr0ub4dor&3"),
    ("Logs in with password {}", "hunter22"),
    ("Uses {} as her email password", "Kx9!plum"),
    ("Mailbox password changed ({}). No other edits.", "plum-5521Otter!"),
    ("The password for the router [{}] works", "Kx9!plum"),
    ("Admin login: bob / {}", "Kx9!plum"),
    ("**Login:** ana@example.com / {}.", "sunflower"),
    ("Key for billing: {}", "9f8e7d6c5b4a3921"),
    ("Key rotated to {}", "9f8e7d6c5b4a3921"),
    ("DB_PASSWORD={}", "s3cr3tpw"),
    ("Her bank PIN is {}.", "4821"),
    ("La contraseña del correo es {}", "Gato#2291"),
    ("Das WLAN-Passwort lautet {}", "Sonne123"),
    ("Son mot de passe est {}", "Lune-778"),
    ("A senha do banco é {}", "mar4455"),
    ("邮箱密码是{}。", "abc12345"),
    ("パスワードは{}です", "neko2024"),
    ("The API key for billing is {}", "9f8e7d6c5b4a3921"),
    ("Deploys with {}", "AKIA" + "QWERTYUIOP123456"),
    ("CI has {} set", "ghp_" + "a1B2" * 9),
    ("Sends {} along", "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
    ("Connects to postgres://app:{}@db/shop", "plumtree"),
    ("Pays with {}", "4111 1111 1111 1111"),
    ("Has {}", "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow"),
]
HARMLESS = [
    "Forgot her password",
    "Patience is the key to success",
    "Her password is too short",
    "The password is stored in 1Password",
    "Her password manager is Bitwarden",
    "Password was changed on 2026-03-01",
    "The API key is in OPENAI_API_KEY",
    "The token limit is 128000",
    "Order 4111111111111111 has shipped",
    "Card 4111 1111 1111 1112 was a typing slip",
    "**Key cron names:** `night-report-004` (daily)",
    "Signs in with a plan token (sk-ant-oat01-*)",
    "The token is sk-ant-api03-... for now",
    "Password reset (OPS-1234) is done",
    "Login: Google / GitHub",
    "Login: email / password",
    "Her secret is cardamom",
    "Won a bowling pin in 2019",
    "Fixed in commit 9f8e7d6c5b4a39219f8e7d6c5b4a3921aabbccdd",
    "Su contraseña es muy débil",
]


def found(kind, *records):
    findings = Study.open(store_of(*records), as_of=TODAY).health().findings
    return [finding for finding in findings if finding.kind == kind]


def test_a_secret_is_found_and_only_its_value_is_hidden(cli, tmp_path):
    records = [memory(f"m{n}", content=wording.format(value)) for n, (wording, value) in enumerate(SECRETS)]
    findings = found("secret", *records)
    assert [each.ids for each in findings] == [(record["id"],) for record in records]
    assert not [value for (_, value), each in zip(SECRETS, findings, strict=True) if value in each.message]
    hidden = [record | {"content": SECRETS[n][0].format("[hidden]")} for n, record in enumerate(records)]
    for stored in (records, hidden):
        (path := tmp_path / "store.jsonl").write_text(jsonl(stored))
        shown = {row["id"]: row["content"] for row in cli("plan", path, "--json").json["memories"]}
        assert shown == {record["id"]: record["content"] for record in hidden}


def test_talk_of_secrets_is_no_secret():
    assert found("secret", *(memory(text, content=text) for text in HARMLESS)) == []


def test_no_finding_or_report_has_the_value(cli, tmp_path):
    text = "Never forget that the insulin fridge's password is Zq7-Made-Up-4471"
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl([memory("a", 30, content=text), memory("b", 30, content=text), memory("c")]))
    run = cli("health", path, "--cap", 1, "--json")
    assert {"secret", "safety", "duplicate"} <= {finding["kind"] for finding in run.json["findings"]}
    cli("ask", path, "insulin fridge", "--cap", 1, "-o", tmp_path / "dossier.html")
    report = Study.open(path, cap=1).report().decode()
    for shown in (run.out, report, (tmp_path / "dossier.html").read_text()):
        assert "insulin fridge" in shown
        assert "Zq7-Made" not in shown


def test_a_date_is_stale_once_it_has_passed():
    cases = [
        ("Has an exam tomorrow morning", 1, 2),
        ("Tiene cita mañana por la mañana", 1, 2),
        ("Fliegt übermorgen nach Rom", 2, 3),
        ("Déménage la semaine prochaine", 6, 14),
        ("Viaja no próximo mês", 27, 62),
        ("明天有考试", 1, 2),
        ("来週引っ越す", 6, 14),
        ("Leaves for Oslo in two weeks", 14, 15),
        ("Packs tomorrow. Moves next year", 300, 731),
    ]
    fresh = [memory(f"fresh {text}", not_yet, content=text) for text, not_yet, _ in cases]
    old = [memory(text, passed, content=text) for text, _, passed in cases]
    assert [each.ids for each in found("stale-date", *fresh, *old)] == [(text,) for text, *_ in cases]


def test_habits_narration_and_mornings_are_no_dates():
    texts = [
        "Always packs for tomorrow before bed",
        "Fell ill and recovered the next week",
        "Went hiking this weekend",
        "Built the shed in two weeks",
        "Dances like there is no tomorrow",
        "Corre por la mañana",
        "Trinkt am Morgen Tee",
        "Still paints today",
    ]
    assert found("stale-date", *(memory(text, 90, content=text) for text in texts)) == []


SAFETY_FACTS = [
    (
        "allergy",
        ["Es alérgica al maní", "Hat eine Erdnussallergie", "对花生过敏", "そばアレルギーがある"],
    ),
    ("medication", ["Prend un médicament", "Nimmt Blutverdünner", "Toma remédio", "毎朝薬を飲んでいる"]),
    ("diet", ["Es celíaco", "Hat Laktoseintoleranz", "Elle est végétarienne", "É diabético", "她吃素"]),
    (
        "diet",
        ["Is vegan and bakes vegan cakes", "Only eats gluten-free pizza", "Vegetarian, loves curry"],
    ),
    (
        "diet",
        [
            "Needs nut-free desserts",
            "Halal restaurants only",
            "I can't have dairy",
            "Diet: vegan\nRestaurants: any",
        ],
    ),
    (
        "condition",
        ["Is deaf and needs captions", "Uses a wheelchair", "Ana has ADHD", "Es sorda", "車椅子を使う"],
    ),
    (None, ["Made a vegan dessert", "Tool: prescription-scanner", "Has a blind date", "Is tone deaf"]),
    (
        None,
        [
            "Die allergrößte Freude",
            "A une tablette",
            "No hay remedio",
            "Aspiring",
            "他太过敏感",
            "薬指の指輪",
        ],
    ),
]


def test_safety_facts_in_other_languages():
    kinds = {text: kind for kind, texts in SAFETY_FACTS for text in texts}
    store = store_of(memory("kept", pinned=True), *({"content": text} for text in kinds))
    reasons = Study.open(store, cap=1).worst_losses()["content", "why"].rows()
    assert {text: why.partition("safety: ")[2] or None for text, why in reasons} == kinds


def test_a_script_that_is_not_covered_gets_no_all_clear(cli, tmp_path):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl([memory("a", content="У неё аллергия на орехи")]))
    caution = cli("health", path, "--json").json["not_covered"]
    assert "script" in caution
    assert caution in cli("health", path).out
    assert caution in Study.open(path).health().sentence


def test_an_index_and_its_files(tmp_path):
    folder = tmp_path / "memory"
    folder.mkdir()
    (folder / "MEMORY.md").write_text("- [Kiln](kiln.md)\n- [Glaze](glaze.md)\n")
    (folder / "kiln.md").write_text("- Fire on Thursdays\n")
    (folder / "clay.md").write_text("- From the quarry\n- Kept damp\n")
    unreached, broken = (each for each in Study.open(folder).health().findings if each.kind == "index")
    assert ("clay.md" in unreached.message, len(unreached.ids)) == (True, 2)
    assert "Line 2 of “MEMORY.md” leads to “glaze.md”" in broken.message
    assert "index" not in [each.kind for each in Study.open(folder / "MEMORY.md").health().findings]


def test_a_block_at_or_past_its_limit(tmp_path):
    blocks = [{"id": f"b{limit}", "label": "human", "value": "Café", "limit": limit} for limit in (3, 4, 5)]
    path = tmp_path / "agent.af"
    path.write_text(json.dumps({"agents": [], "blocks": blocks}))
    full = [each.ids for each in Study.open(path).health().findings if each.kind == "over-limit"]
    assert full == [("b3",), ("b4",)]
