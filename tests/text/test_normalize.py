import json
import random

import pytest
from rapidfuzz.distance import Levenshtein

from earwitness.errors import InputError
from earwitness.scoring.evaluation import score
from earwitness.scoring.rules import Rules
from earwitness.text.english import spoken
from earwitness.text.normalize import MODES, headwords, normalizer
from earwitness.text.numbers import cardinal, to_digits


def cases(text):
    return [tuple(line.strip().split(" | ")) for line in text.strip().splitlines()]


STANDARD_SAME = cases("""
    l’homme d‘abord | L'homme d'abord
    'hello' he said | hello, he said!
    “Très bien”, dit-il… | très bien dit il
    tie\u0302\u0301ng Vie\u0323\u0302t | tiếng việt
    \u1112\u1161\u11ab | 한
    ΟΔΌΣ | οδός
    İstanbul | istanbul
    ﬁne Ｗｉｄｅ １２ | fine wide 12
    ｶﾞｽ。 | ガス
    co\u00adop\u200eerate | cooperate
    a\u00a0b\u3000c\u200bd | a b c d
    می\u200cخواهم | میخواهم
    مرحبـــا، ٣ | مرحبا 3
    नमस्ते। | नमस्ते
    我 喜欢 iPhone， | 我喜欢iphone
    state—of‑the–art and/or | state of the art and or
    C.P.R. c._p._r. | cpr cpr
    1,000,000 and 1,00,000 | 1000000 and 100000
    −5 (–3) | -5 -3
    pages 5-10, covid-19 | pages 5 10 covid 19
    wait - 5 more | wait 5 more
    50 % | 50%
    it was 5. | it was 5
    a [door slams] b <background noise> c<LG>. </OTP> | a b c
    go [home now <unk> please | go home now please
    x<y and y>z | x y and y z
    a <= b or 3 <5 and 7> 2 | a b or 3 5 and 7 2
    (come) {here} | come here
    Ştefan Ţepeş | ștefan țepeș
    \u064a\u0643 \ufedb\ufef2 | \u06cc\u06a9 \u06a9\u06cc
    خان\u06c0 \u06c1م | خان\u0647\u0654 \u0647م
    м\u006fлоко \u0042ода Ки\u00efв | молоко вода київ
    \u0420aris c\u0430t Οδ\u006fς | paris cat οδος
    IT-к\u006fмпания | it компания
    k\u03b5l\u03b5 | k\u025bl\u025b
    \u01ddli \u00d0akovo | \u0259li \u0111akovo
    cœur | coeur
    the U.K.’s | the UK's
    e\u0329ja | ẹja
    അവന്\u200d | അവൻ
    น้\u0e4d\u0e32 \u0e40\u0e40ม่ | น้ำ แม่
    \u0905\u093eम | आम
""")
STANDARD_DIFFERENT = cases("""
    கல் | கால்
    বল | বিল
    กิน | กัน
    عَلِمَ | عَلَّمَ
    か | が
    si | sí
    все | всё
    he'll | hell
    l'a | la
    3,5 | 35
    1.000 | 1000
    .5 | 5
    1/2 | 1 2
    9:30 | 930
    10² | 102
    −5 | 5
    -$5 | $5
    $-5 | $5
    − 5 | 5
    温度-5度 | 温度5度
    $5 | €5
    5% | 5
    C++ | C
    C# | C
    știu | stiu
    عل\u0649 | عل\u064a
    سړ\u06cc | سړ\u064a
    \u06a9\u06beا | \u06a9\u06c1ا
    \u0441\u043e\u0440 | cop
    мой | мои
    við | viđ
    tõsi | tősi
""")
ENGLISH_SAME = cases("""
    105 | a hundred and five
    1,500 | fifteen hundred
    1500 | one thousand five hundred
    2,500,000 | two and a half million
    2.5 million | two million five hundred thousand
    between 100 and 200 | between one hundred and two hundred
    between 20 and 5 | between twenty and five
    2,000 3,000 | two thousand three thousand
    3.14 | three point one four
    3.14 | three point fourteen
    0.05 | point oh five
    .5 | zero point five
    2.0 | two point oh
    -5 | negative five
    -3.5°C | minus three point five degrees celsius
    007 | zero zero seven
    5 6 | five six
    12% | twelve per cent
    1984 | nineteen eighty-four
    1905 | nineteen oh five
    1900 | nineteen hundred
    1066 | ten sixty six
    2005 | two thousand and five
    2005 | twenty oh five
    2021 | two thousand twenty one
    the 1990s | the nineteen nineties
    the '80s | the eighties
    21st | twenty-first
    101st | one hundred and first
    March 3, 2020 | march third twenty twenty
    March 2020 | march twenty twenty
    June 22nd | june twenty second
    $1 | a dollar
    $5.00 | five dollars
    $5.50 | five dollars and fifty cents
    $0.99 | ninety nine cents
    £3.20 | three pounds twenty
    20 € | twenty euros
    $5m | five million dollars
    €2.3bn | two point three billion euros
    a $20 bill | a twenty dollar bill
    -$5 | minus five dollars
    9:00 | nine o'clock
    9:05 a.m. | nine oh five a m
    10:30pm | ten thirty PM
    7.45 pm | seven forty five p.m.
    3/4 | three quarters
    2½ | two and a half
    24/7 | twenty four seven
    10km | ten kilometres
    five kg | 5 kilograms
    60 mph | sixty miles per hour
    Q3 R&D | q three r and d
    #1 | number one
    won't | will not
    can not | can’t
    shouldn't've | should not have
    they're sure we'll go | they are sure we will go
    it's late | it is late
    it's been | it has been
    she's taken the bus | she has taken the bus
    it's taken | it is taken
    I'd go | I would go
    I'd need it | I would need it
    I'd never seen it | I had never seen it
    'cause I'm gonna | because I am going to
    'cause and effect' | cause and effect
    my neighbour's favourite theatre | my neighbor's favorite theater
    $-5 | minus five dollars
    $5 dollars | five dollars
    5-10% | five to ten percent
    $5–10 million | five to ten million dollars
    ₹5-₹10 | five to ten rupees
    60 km/h | sixty kilometers per hour
    where'd he go | where did he go
    it's happened | it has happened
    monetise tokenisation | monetize tokenization
    Dr. Smith, OK | doctor smith okay
    She was thirty. Two years passed | she was 30. 2 years passed
    forty, six, and one hundred; five | 40, 6, and 100; 5
    sixty - one of them [noise] was ninety! [noise] Nine | 60 - 1 of them was 90! 9
    it was two. Million-dollar homes | it was 2. Million dollar homes
    two thousand, five were red | 2000, 5 were red
    one thousand, two hundred | 1,200
    (212) 867-5309 | two one two eight six seven five three oh nine
    +44 20 7946 0958 | plus four four two zero seven nine four six zero nine five eight
    nine oh two one oh | nine zero two one zero
""")
ENGLISH_DIFFERENT = cases("""
    one two | twelve
    one two three | one hundred twenty three
    20 5 | 25
    100 5 | 105
    1.5 5 | 1.55
    twenty and five | twenty five
    fifteen | fifty
    1.5 million | 1.5 billion
    3.5 | 35
    3.05 | 3.5
    -5 | five
    $5 | five pounds
    $5 | five
    $5.50 | $550
    five dollar | five dollars
    5% | five
    9:30 | 930
    12:30 | 1230
    9 am | 9 pm
    first | one
    one second | 12
    a cat | one cat
    oh no | zero no
    5 mm | 5 cm
    John's car | John is car
    he has gone | he is gone
    I had | I would
    its | it's
    well | we'll
    can | can't
    um yes | yes
    the analyses | the analyzes
    four | for
    $5 euros | $5
    prise | prize
    I saw thirty. Two left | I saw 32 left
    thirty, two | thirty-two
    one hundred. And five | 105
    a part | apart
    may be | maybe
    no table | notable
    not able | notable
    the rapist | therapist
    every day | everyday
    in to | into
    now here | nowhere
    man age | manage
    car pet | carpet
    cab in | cabin
    leg end | legend
    over time | overtime
    refer red | referred
    w o r l d | world
    worth less | worthless
    s top | stop
    re-sign | resign
    health care | healthcares
    i t | it
    u s | us
    c a t | cat
    n o | no
    TELL US | tell u s
    tell us of the US | tell u s of the u s
    a b c | a b d
    ABC | a b d
    is a I think | is AI think
    555-0142 | five five five zero one four three
    555-0142 | 5,550,142
    100-2000 | one zero zero two zero zero zero
    100-2000 | 1002000
    it cost 250 | it cost two five zero
    $12345 | one two three four five dollars
    12,345 | one two three four five
    room 101 | room one one
    room one hundred one | room one oh one
""")
SAME_SIDE_BY_SIDE = cases("""
    She was thirty. Two years passed | she was thirty two years passed
    She was 30. 2 years passed | she was thirty two years passed
    one hundred. And five more | one hundred and five more
    zero, one, two | zero one two
    the F B I and a C E O | the fbi and a ceo
    a U.S. firm in I.T. | a u s firm in i t
    tell us of the US | tell us of the U. S.
    the IRS's CEOs | the i r s's c e os
    an MP3 from AT&T | an m p three from a t and t
    her Ph.D. in A I | her PhD in AI
    THE NHS | the n h s
    co-operate on-line to-day | cooperate online today
    a non profit data base set up | a nonprofit database setup
    e mail the home owner a lap top | email the homeowner a laptop
    north east start ups over night | northeast startups overnight
    never-the-less | nevertheless
    1-800-555-0199 | one eight hundred five five five oh one ninety nine
    867-5309 | 8675309
    867 5309 | eight six seven five three oh nine
    555-2000 | triple five two thousand
    it is 90210 | it is nine oh two one oh
    it is 90210 | it is ninety thousand two hundred ten
    call 911 | call nine one one
    room 101 | room one oh one
    an A320 | an a three twenty
    100-2000 | one hundred two thousand
""")


@pytest.mark.parametrize(
    ("mode", "pairs", "same"),
    [
        ("standard", STANDARD_SAME, True),
        ("standard", STANDARD_DIFFERENT, False),
        ("english", STANDARD_SAME, True),
        ("english", STANDARD_DIFFERENT, False),
        ("english", ENGLISH_SAME, True),
        ("english", ENGLISH_DIFFERENT, False),
    ],
)
def test_equal_forms_match_and_real_errors_stay(mode, pairs, same):
    words = normalizer(mode)
    assert [(words(a), words(b)) for a, b in pairs if (words(a) == words(b)) != same] == []
    pairs = [*pairs, *(pair[::-1] for pair in pairs)]
    assert [pair for pair in pairs if (score(*pair, normalize=mode).errors == 0) != same] == []


@pytest.mark.parametrize("options", [{}, {"unit": "char"}, {"costs": "sclite"}])
def test_some_spellings_match_only_side_by_side(options):
    pairs = [*SAME_SIDE_BY_SIDE, *(pair[::-1] for pair in SAME_SIDE_BY_SIDE)]
    assert [pair for pair in pairs if score(*pair, normalize="english", **options).errors] == []


def test_respelling_keeps_the_references_words_and_the_errors_nearby():
    rules = Rules("english")
    found = rules.align("Our B B C web site is 555-0142", "uh hour BBC website as five five five 0143")
    assert (found.counts.words, found.counts.errors) == (14, 4)
    assert not rules.align(["the", [["US"], ["UN"]], "e-mail"], "the US email").edits


def test_respelling_never_adds_an_error():
    pieces = "web site website u s U.S. us twenty five 5 25 20. room 101 one oh and double a I".split()
    draw, rules = random.Random(2), Rules("english")
    for _ in range(2000):
        texts = [" ".join(draw.choices(pieces, k=draw.randrange(10))) for _ in range(2)]
        assert rules.align(*texts).counts.errors <= Levenshtein.distance(*map(rules.words, texts)), texts


def test_word_lists_keep_the_users_letters():
    text = "știu ştiu \u06a9\u06cc cœur straße"
    assert headwords(None)(text) == spoken(text) == text.split()


def test_language_settles_look_alikes():
    assert score("عل\u0649", "عل\u06cc", language="fa").errors == 0
    assert score("س\u064a", "س\u06cc", language="ps").errors == 1
    assert score("erõ", "erő", language="hu").errors == 0


@pytest.mark.parametrize("name", ["wer.jsonl", "same-speech.jsonl"])
def test_shared_cases(shared, name):
    for line in (shared / "cases" / name).read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        counts = score(case["reference"], case["hypothesis"], normalize=case["normalize"])
        assert counts.errors > 0 if case["errors"] == ">0" else counts.errors == case["errors"], case
        assert counts.words == case.get("words", counts.words), case


def test_only_scripts_without_spaces_count_by_character():
    words = normalizer("standard")
    assert words("猫がすき กิน 고양이 좋아") == ["猫", "が", "す", "き", "กิ", "น", "고양이", "좋아"]


def test_language_settles_turkish_case_and_the_decimal_comma():
    assert normalizer("standard", "tr-TR")("IŞIK İÇİN") == ["ışık", "için"]
    assert normalizer("standard")("IŞIK") == ["işik"]
    assert normalizer("standard", "de")("3,500") == ["3,500"]


def test_dropping_fillers_keeps_units_and_answers():
    words = normalizer("english", drop_fillers=True)
    assert words("Um, twenty, uh, five mm. Mm, uh-huh") == "twenty five millimeters uh huh".split()


def test_spoken_spells_figures_and_leaves_words_alone():
    assert spoken("It's a colour TV: $1.5 million in 2020!") == (
        "it's a colour tv one point five million dollars in twenty twenty".split()
    )


def test_numbers_survive_the_round_trip_and_never_collide():
    draw, words = random.Random(0), normalizer("english")
    values = {*range(2200), *(draw.randrange(10 ** draw.randrange(4, 15)) for _ in range(500))}
    assert all(to_digits(cardinal(value)) == str(value) for value in values)
    assert all(words(f"{value:,}") == words(cardinal(value)) for value in values)
    assert len({tuple(words(str(value))) for value in values}) == len(values)


@pytest.mark.parametrize("mode", MODES)
def test_any_text_gives_words(mode):
    pieces = [
        *"  $€.,:/-%'<>[]0159½²é猫",
        *"a and point oh hundred million five th s mm n't".split(),
        "9" * 40,
    ]
    draw, words = random.Random(1), normalizer(mode)
    for _ in range(3000):
        text = draw.choice(["", " "]).join(draw.choices(pieces, k=draw.randrange(9)))
        assert all(word.split() == [word] for word in words(text)), text


@pytest.mark.parametrize(
    "args", [("fancy",), ("english", "tr"), ("standard", "turkish"), ("none", None, True)]
)
def test_options_that_make_no_sense_are_refused(args):
    with pytest.raises(InputError):
        normalizer(*args)
