import enum
from typing import Annotated, ClassVar, Literal

import pytest
from pydantic import BaseModel, Field, SecretStr, field_validator
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit

from flowstudio.graph.fields import Code, Data, Kind, Url
from flowstudio.ui.inspector.form import ModelForm


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


class Server(BaseModel):
    host: str = Field(min_length=1)
    port: int


class Everything(BaseModel):
    name: str = ""
    nickname: str | None = None
    ratio: float = 0.5
    enabled: bool = False
    speed: Speed = Speed.SLOW
    colour: Literal["red", "darkBlue"] | None = None
    numbers: list[int] = []
    limits: dict[str, int] = {}
    servers: list[Server] = []
    password: SecretStr = SecretStr("")
    code: Code = ""

    @field_validator("name")
    @classmethod
    def _tidy(cls, name):
        return name.strip().lower()


class Request(BaseModel):
    paste_hint: ClassVar[str] = "Paste a fetch command."
    url: Url = ""
    headers: Annotated[dict[str, str], Kind.TEXT] = {}
    body: Data = None

    @classmethod
    def from_pasted(cls, text):
        return {"url": text.split()[1], "headers": {"A": "1"}} if text.startswith("fetch ") else None


@pytest.fixture
def form(show, owner):
    def form(model, **value):
        ui = show(ModelForm(model, owner))
        ui.panel.set_value(ui.panel.data | value)
        return ui

    return form


def test_plain_python_types_get_editors(form):
    ui = form(Everything)
    ui.type("name", "Two Words ")
    ui.replace("ratio", "1e-2")
    ui["enabled"].setFocus()
    ui.press(Qt.Key_Space)
    ui.pick("speed", "Fast")
    ui.pick("colour", "Dark blue")
    ui.click("numbers#add")
    ui.replace("numbers.0", "9007199254740993")
    ui.click("limits#add")
    ui.keys("day")
    ui.replace("limits.day", "5")
    ui.type("password", "s3cret")
    ui.type("code", "if x:")
    ui.press(Qt.Key_Return)
    ui.keys("pass")
    assert ui["name"].text() == "Two Words "
    assert ui["password"].echoMode() == QLineEdit.Password
    assert ui.panel.value() == Everything(
        name="two words",
        ratio=0.01,
        enabled=True,
        speed=Speed.FAST,
        colour="darkBlue",
        numbers=[9007199254740993],
        limits={"day": 5},
        password="s3cret",
        code="if x:\n    pass",
    )


def test_a_stored_secret_survives_an_edit_of_another_field(form):
    ui = form(Everything)
    ui.panel.set_value(Everything(password="k" * 40_000))
    ui.type("name", "x")
    ui.type("password", "!")
    assert ui.panel.value().password.get_secret_value() == "k" * 40_000 + "!"


def test_required_fields_are_filled_in_any_order(form):
    ui = form(Server)
    assert ui.panel.value() is None
    assert ui.note("host") == "This is required."
    ui.type("port", "25")
    ui.type("host", "mail")
    assert ui.panel.value() == Server(host="mail", port=25)
    assert ui.note("host") == ui.note("port") == ""


def test_an_item_with_required_fields_is_added_and_then_filled(form):
    ui = form(Everything)
    ui.click("servers#add")
    ui.keys("mail")
    assert ui.panel.value() is None
    ui.type("servers.0.port", "25")
    assert ui.panel.value().servers == [Server(host="mail", port=25)]


@pytest.mark.parametrize("text", ["1,5", "NaN", "1e999", "twelve"])
def test_what_is_no_number_stays_and_gives_no_value(form, text):
    ui = form(Everything)
    ui.replace("ratio", text)
    assert (ui["ratio"].text(), ui.panel.value()) == (text, None)
    assert "Type a number" in ui.note("ratio")


def test_a_value_typed_before_its_name_is_applied_with_it(form):
    ui = form(Request)
    ui.click("headers#add")
    ui.type("headers.", "text/csv")
    assert "needs a name" in ui.note("headers.")
    ui.type("headers.#name", "Accept")
    assert ui.panel.value().headers == {"Accept": "text/csv"}


def test_a_name_that_passes_through_anothers_overwrites_nothing(form):
    ui = form(Request, headers={"a": "1", "b": "2"})
    ui.replace("headers.b#name", "a")
    assert ui.says("Another row has this name")
    assert ui.panel.data["headers"] == {"a": "1", "b": "2"}
    ui.keys("x")
    assert ui.panel.value().headers == {"a": "1", "ax": "2"}


def test_unapplied_text_moves_with_its_row(form):
    ui = form(Everything, numbers=[1, 2])
    ui.type("numbers.0", "x")
    ui.click("numbers.0#down")
    assert [ui[f"numbers.{n}"].text() for n in (0, 1)] == ["2", "1x"]


def test_a_very_long_list_is_edited_as_json(form):
    ui = form(Everything, numbers=list(range(5000)))
    assert "numbers.0" not in ui
    ui.replace("numbers", "[1]")
    assert ui.panel.value().numbers == [1]


def test_data_keeps_its_value_and_types_across_guises(form):
    ui = form(Request, body={"n": 1, "who": "{{ input.name }}"})
    modes = ui["body#mode"].buttons
    assert ui["body.n"].text() == "{{ 1 }}" and not modes["Text"].isEnabled()
    ui.type("body.who", "!")
    ui.click(modes["JSON"])
    assert ui["body"].text() == '{\n  "n": 1,\n  "who": "{{ input.name }}!"\n}'
    ui.replace("body", '{"deep": [1')
    ui.click(modes["Fields"])
    ui.keys("]}")
    assert ui.panel.value().body == {"deep": [1]} and not modes["Fields"].isEnabled()
    ui.replace("body", "")
    ui.click(modes["Text"])
    ui.type("body", "plain")
    assert ui.panel.value().body == "plain"


def test_a_model_fills_itself_from_pasted_text(form):
    ui = form(Request)
    QApplication.clipboard().setText("something else")
    ui.click("#paste")
    assert ui.says("nothing that fits")
    ui.paste("url", "fetch http://localhost/a")
    assert ui.panel.value() == Request(url="http://localhost/a", headers={"A": "1"})
    assert (ui["url"].text(), ui["headers.A"].text()) == ("http://localhost/a", "1")
    ui.paste("url", "?b")
    assert "?b" in ui.panel.value().url
