"""The rule that tells a label which names one thing (`Tile order`) from one which names a kind (`Open question`)."""

from functools import lru_cache

from memlib.format.patterns import pattern

_WORD = pattern(r"[^\W_]+")
_TO_DO = pattern(r"\bto[- ]do")

# These say that something is still to be done.
_OPEN_WORDS = frozenset(
    """
    backlog chore followup open outstanding pending reminder task tbc tbd todo undecided unresolved waiting wip offen
    offene aufgabe aufgaben erinnerung faire ouvert attente tâche rappel pendiente tarea recordatorio hacer pendente
    tarefa lembrete fazer aperto fare sospeso promemoria openstaand doen taak herinnering задача задачи напоминание
    сделать открыто
    待办 待辦 待办事项 待定 任务 任務 提醒 未完成 未完了 未対応 保留 課題 タスク やること
    """.split()  # noqa: SIM905
)
# A label made only of these words says what kind of item follows, not what the item is about.
KIND_WORDS = _OPEN_WORDS | frozenset(
    """
    a action add added again agreed also an and answer ask asked assumption attention aside background blocked blocker
    blocking bug but call caution caveat change changed check closed comment commitment completed concern conclusion
    confirm confirmed constraint context correction decide decided decision deferred detail dislike do doing done
    dropped eg error event example fact feature feedback finding finished fix fixed fixme follow for from further fyi
    general goal gotcha hack heads her high his hold however i idea ie important in info information insight investigate
    issue item job key known later learned learning lesson like link low maybe me meeting minor misc must my nb need
    needed never new next note now observation of on one ongoing option other our outcome parked personal plan planned
    point pointer possible prefer preference principle priority problem progress promise proposal ps q question quote re
    reason recommendation ref reference remember request requirement resolved result review risk rule said say see she
    he side soon source standing step still suggestion summary takeaway the their they thing think thought thread tip to
    today tomorrow try up upcoming update urgent user verify wait want warning watch we why wish work yesterday always
    buy not yet tried erledigt frage fragen notiz hinweis idee ideen wichtig entscheidung nächster nächste schritt
    schritte à fait en cours idée remarque décision prochaine étape hecho nota pregunta decisión importante siguiente
    próximo paso por feito pergunta ideia decisão passo fatto da domanda decisione prossimo gedaan te vraag notitie
    opmerking besluit belangrijk volgende stap вопрос заметка идея важно решение сделано готово далее
    问题 問題 备注 備註 笔记 想法 决定 注意 下一步 已完成 完了 メモ 質問 備考 決定 重要 次 アイデア
    """.split()  # noqa: SIM905
)
# Alone these name a kind too, but they tell something of the item: `Appointment`, as against `Dentist appointment`.
_RECURRING = frozenset(
    """
    appointment booking deadline due errand purchase visit termin cita monday tuesday wednesday thursday friday saturday
    sunday mon tue tues wed thu thur thurs fri
    """.split()  # noqa: SIM905
)
# There can be any number of these, whatever they are about: `Gift idea`, `Question for Tom`, `Ask Tom`.
_ONE_OF_MANY = pattern(
    r"(?i:\b(?:idea|question|note|task|reminder|to-?do|thought|suggestion|tip|option|errand|chore|concern|observation)"
    r"s?(?:$| (?:for|about|on|from|to|re) )|^(?:ask|tell|remind) \w)"
    r"|^(?i:call|ring|phone|e-?mail|text|message|ping|chase|thank|(?:check|discuss) with) (?!Address|Number)[A-ZÀ-Þ]"
)


@lru_cache(maxsize=4096)
def is_specific(label: str) -> bool:
    """Whether a label names one thing (`Tile order`) rather than a kind of item (`Open question`) or a date."""
    if _ONE_OF_MANY.search(label.partition("(")[0].replace("_", " ").strip()):
        return False
    return any(word not in _RECURRING and word.removesuffix("s") not in _RECURRING for word in topic_words(label))


@lru_cache(maxsize=4096)
def topic_words(label: str) -> tuple[str, ...]:
    """Return a label's words that tell something of its item: `gift` in `Gift idea`, and none in `Open question`."""
    words = _WORD.findall(label.partition("(")[0].casefold())
    if words and words[-1] in ("said", "says", "asked", "asks", "wrote", "wants", "noted", "added", "replied"):
        return ()
    return tuple(
        word for word in words if not (word.isdigit() or word in KIND_WORDS or word.removesuffix("s") in KIND_WORDS)
    )


def says_open(label: str) -> bool:
    """Whether a label or heading says that something is still to be done, as `Noch offen` and `Tax to-dos` do."""
    words = _WORD.findall(_TO_DO.sub("todo", label.casefold()))
    return any(word in _OPEN_WORDS or word.removesuffix("s") in _OPEN_WORDS for word in words)
