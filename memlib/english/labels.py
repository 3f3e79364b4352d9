"""The rule that tells a label which names one thing (`Tile order`) from one which names a kind (`Open question`)."""

from functools import lru_cache

from memlib.format.patterns import pattern

_WORD = pattern(r"[^\W_]+")

# A label made only of these words says what kind of item follows, not what the item is about.
KIND_WORDS = frozenset(
    """
    a action add added again agreed also an and answer ask asked assumption attention aside background backlog blocked
    blocker blocking bug but call caution caveat change changed check chore closed comment commitment completed concern
    conclusion confirm confirmed constraint context correction decide decided decision deferred detail dislike do doing
    done dropped eg error event example fact feature feedback finding finished fix fixed fixme follow followup for from
    further fyi general goal gotcha hack heads her high his hold however i idea ie important in info information insight
    investigate issue item job key known later learned learning lesson like link low maybe me meeting minor misc must my
    nb need needed never new next note now observation of on one ongoing open option other our outcome outstanding
    parked pending personal plan planned point pointer possible prefer preference principle priority problem progress
    promise proposal ps q question quote re reason recommendation ref reference remember reminder request requirement
    resolved result review risk rule said say see she he side soon source standing step still suggestion summary
    takeaway task tbc tbd the their they thing think thought thread tip to today todo tomorrow try undecided unresolved
    up upcoming update urgent user verify wait waiting want warning watch we why wip wish work yesterday always buy
    not yet tried
    offen erledigt aufgabe aufgaben frage fragen notiz hinweis idee ideen wichtig entscheidung erinnerung nächster
    nächste schritt schritte offene à faire fait ouvert en cours attente tâche idée remarque rappel décision prochaine
    étape pendiente hecho tarea nota pregunta recordatorio decisión importante siguiente próximo paso por hacer
    pendente feito tarefa pergunta ideia lembrete decisão passo fazer aperto fatto da fare sospeso domanda promemoria
    decisione prossimo openstaand gedaan te doen taak vraag notitie opmerking herinnering besluit belangrijk volgende
    stap задача задачи вопрос заметка идея важно решение напоминание сделать сделано готово открыто далее
    待办 待辦 待办事项 待定 任务 任務 问题 問題 备注 備註 笔记 想法 提醒 决定 注意 下一步 已完成 未完成
    未完了 完了 未対応 保留 課題 タスク メモ 質問 備考 決定 重要 次 やること アイデア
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
