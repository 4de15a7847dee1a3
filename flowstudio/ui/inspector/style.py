"""What forms add to the application's style sheet."""

from flowstudio.ui.data.segments import segments_sheet
from flowstudio.ui.theme import theme


def form_sheet() -> str:
    tokens = theme()
    c = {name: color.name() for name, color in vars(tokens).items() if hasattr(color, "name")}
    return (
        segments_sheet(tokens)
        + f"""
    QLabel[role="field"] {{ font-size: 12px; font-weight: 500; color: {c["text_muted"]}; }}
    QLabel[note] {{ font-size: 11px; color: {c["text_faint"]}; }}
    QLabel[note="error"] {{ color: {c["error"]}; }}
    QLabel[note="warning"] {{ color: {c["warning"]}; }}
    QLabel[note="preview"] {{ color: {c["success"]}; }}
    TextBox, ExpressionBox {{ padding: 1px 3px 0; }}
    TextBox[heading="true"] {{ background: transparent; border-color: transparent; padding: 0;
        placeholder-text-color: {c["text"]}; }}
    TextBox[heading="true"]:hover {{ border-color: {c["border"]}; }}
    TextBox[heading="true"]:focus {{ background: {c["surface"]}; border-color: {c["accent"]};
        placeholder-text-color: {c["text_faint"]}; }}
    QLabel[callout="true"] {{ padding: 6px 8px; border-radius: 6px;
        background: {tokens.soft(tokens.warning).name()}; }}
    QLabel[callout="true"][note="error"] {{ background: {tokens.soft(tokens.error).name()}; }}
    QFrame[item="true"] {{ border: 1px solid {c["border"]}; border-radius: 8px; }}
    QFrame[item="true"] QToolButton {{ padding: 0; }}
    QPushButton[link="true"] {{ padding: 1px 6px 1px 2px; min-height: 16px; font-size: 12px; }}
    QFrame QToolButton[chip="true"] {{ border: 1px solid {c["border_strong"]};
        font-size: 11px; padding: 4px 0; }}
    QFrame QToolButton[chip="true"]:checked, QFrame QToolButton[chip="true"]:focus {{
        border-color: {c["accent"]}; }}
    ConditionBuilder {{ background: {c["canvas"]}; border-radius: 8px; padding: 6px; }}
    CompletionList {{ background: {c["surface"]}; border: 1px solid {c["border_strong"]}; border-radius: 6px;
        padding: 3px; }}
    """
    )
