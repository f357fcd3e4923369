import csv
import io

import pytest
from openpyxl import Workbook

from calibration import Optimizer, ssvep_space

HEADER = "frequency_hz,colour,size_deg,spacing_deg,shape,score\n"
BODY = """\
15,255,5.5,5,circle,7.3
12.5,230,5.5,4.5,circle,4.1
18,255,6,5,square,9.85
19.5,200,4,5,circle,8.2
22,240,7,6.5,square,-0.6
"""
TABLE = HEADER + BODY


@pytest.fixture
def suggest(cli, tmp_path):
    def run(text, *options):
        path = tmp_path / "results.csv"
        path.write_bytes(text.encode())
        return cli("suggest", path, *options)

    return run


def with_column(name, values, text=TABLE):
    cells = [name, *values]
    return "".join(f"{row},{cell}\n" for row, cell in zip(text.splitlines(), cells, strict=True))


def test_it_answers_as_the_python_api_does(suggest):
    optimizer = Optimizer(ssvep_space(), seed=2, zero_based=False)
    for row in csv.DictReader(io.StringIO(with_column("se", [1, 2, 1, 3, 1]))):
        optimizer.tell(row, float(row["score"]), float(row["se"]))
    answer = suggest(with_column("SE", [1, 2, 1, 3, 1]), "--json", "--seed", 2).json
    assert (answer["next"], answer["recommended"]) == (optimizer.ask(), optimizer.recommend())


def test_the_first_interface_needs_no_rows(cli, suggest):
    start = Optimizer(ssvep_space()).start()
    assert cli("suggest", "--json").json["next"] == suggest(HEADER, "--json").json["next"] == start


def test_plain_output(suggest):
    outcome = suggest(TABLE + "15,255,5.5,5,circle,n/a\n")
    assert "Blocks read: 6 (1 without a score)\nTry next:    frequency_hz " in outcome.out
    assert "seizures" in outcome.err


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").upper(),
        "Pilot 3,,,,,\n\n" + TABLE + ",,,,,\n",
        "Frequency (Hz),Color,Size (°),Spacing (deg),Shape,Score (dB)\n" + BODY,
        HEADER + "Hz,0-255,(deg),°,,dB\n" + BODY,
        TABLE.replace("15,255,5.5,", "15 Hz,white,5.5°,").replace("-", "−"),
        with_column("notes", ["a", "", '"b, c"', "", ""]),
        with_column("block", [5, 4, 3, 2, 1], HEADER + "\n".join(BODY.splitlines()[::-1])),
    ],
)
def test_tables_as_people_save_them(suggest, saved):
    assert suggest(saved, "--json").json == suggest(TABLE, "--json").json


def test_a_table_that_powershell_redirected(cli, suggest, tmp_path):
    (tmp_path / "plan.csv").write_text(TABLE, encoding="utf-16", newline="\r\n")
    assert cli("suggest", tmp_path / "plan.csv", "--json").json == suggest(TABLE, "--json").json


def test_a_workbook(cli, suggest, tmp_path):
    book = Workbook()
    book.active.append(["Notes on pilot 3"])
    sheet = book.create_sheet("Results")
    for row in csv.reader(io.StringIO(TABLE)):
        sheet.append([cell if cell[0].isalpha() else float(cell) for cell in row])
    book.save(tmp_path / "results.xlsx")
    assert cli("suggest", tmp_path / "results.xlsx", "--json").json == suggest(TABLE, "--json").json


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("", [], "no header"),
        (TABLE.replace("score", "ersp"), [], "no column for score"),
        (TABLE.replace("shape", "colour"), [], "two columns for colour"),
        (TABLE.replace("18,", "30,"), [], "--factor frequency_hz=LOW:HIGH"),
        (TABLE.replace("18,", "n/a,"), [], "Line 4: frequency_hz is 'n/a'. Fill it in"),
        (TABLE.replace("9.85", "good"), [], "Line 4: score is 'good'"),
        (TABLE.replace("9.85", "9,85"), [], "decimal commas"),
        (TABLE.replace("9.85", '"1,985"'), [], "thousands"),
        (TABLE.replace("square", "star"), [], "one of square, circle"),
        (with_column("participant", "aabbb"), [], "--participant"),
        (TABLE, ["--participant", "a"], "no participant column"),
        (TABLE, ["--factor", "size_deg=2:"], "NAME=LOW:HIGH"),
        (TABLE, ["--method", "best"], "use tuning"),
        (TABLE, ["--design", "latin"], "no table"),
        pytest.param(HEADER + BODY * 4001, [], "over 20000 rows", id="huge"),
    ],
)
def test_mistakes_are_named(suggest, text, options, words):
    outcome = suggest(text, *options)
    assert (outcome.status, outcome.out) == (1, "")
    assert words in outcome.err


def test_factors_can_be_narrowed_fixed_and_added(suggest):
    table = with_column("Texture", ["plain", "Checks", "plain", "checks", "plain"])
    options = ["size_deg=2:3", "colour=255", "texture=plain/checks"]
    answer = suggest(table, "--json", *(f"--factor={option}" for option in options)).json
    for point in (answer["next"], answer["recommended"]):
        assert 2 <= point["size_deg"] <= 3
        assert point["colour"] == 255
        assert point["texture"] in ("plain", "checks")


def test_a_studys_screen_limits_the_answer(suggest, tmp_path):
    study = tmp_path / "study.toml"
    display = "[display]\nwidth_cm = 12\nheight_cm = 8\ndistance_cm = 60\nrefresh_hz = 60\n"
    study.write_text(f"{display}gamma = 2.2\n[amplifier]\nmains_hz = 50\n", encoding="utf-8")
    answer = suggest(TABLE, "--json", "--study", study).json
    assert max(answer["next"]["size_deg"], answer["recommended"]["size_deg"]) < 3


def test_comfort_ratings(suggest):
    rated = with_column("comfort", [3, 4, 2, 6, 1])
    answer = suggest(rated, "--json", "--comfort-floor", 4).json
    assert answer["comfort_chance"] >= 0.75
    assert answer["recommended"]["size_deg"] < 5.5


def test_other_participants_become_the_prior(suggest):
    table = with_column("participant", "aaaaabbbbb", TABLE + BODY)
    answer = suggest(table, "--json", "--participant", "c").json
    assert answer["blocks"] == 0
    assert 16 < answer["next"]["frequency_hz"] < 20
    assert 16 < answer["others_best"]["frequency_hz"] < 20


def test_a_participant_whose_name_begins_as_a_comment_does_is_kept(suggest):
    rows = "".join(f"#A1,{row}\n" for row in BODY.splitlines())
    assert suggest(f"participant,{HEADER}# pilot\n{rows}", "--json").json["blocks"] == 5


def test_a_printed_design_is_filled_in_and_read_back(cli, suggest):
    header, *rows = cli("suggest", "--design", "orthogonal").out.splitlines()
    design = cli("suggest", "--design", "orthogonal", "--json").json["design"]
    scores = [f"{30 - abs(point['frequency_hz'] - 19)}" for point in design]
    filled = [row + score for row, score in zip(rows, scores, strict=True)]
    begun, done = (
        suggest(
            "\n".join([header, *filled[:count], *rows[count:]]), "--method=orthogonal", "--json"
        )
        for count in (3, 25)
    )
    assert begun.json["next"] == design[3]
    assert done.json["recommended"]["frequency_hz"] == 19
    assert done.json["size_by_spacing"] == pytest.approx(0, abs=0.1)


def test_a_design_cannot_carry_a_formula(cli):
    printed = cli("suggest", "--design", "latin", "--factor", "note==1+1/plain").out
    assert {row["note"] for row in csv.DictReader(io.StringIO(printed))} == {"'=1+1", "plain"}
