"""General word lists, by which a prompt's telling words are told from the rest. Words are as `words_of` gives them."""

from memlib.english.words import MONTHS, WEEKDAYS, word_set

EMPTY = word_set(
    """a able about above absolutely across actually after afterwards again against ago ah ahead all almost along
    already alright also although always am among an and another any anybody anymore anyone anything anyway anywhere
    apparently are aren around as at away awesome basically be because been before behind being below beside besides
    between bit both brilliant btw but by bye can cannot cant cheers cool could couldn currently d definitely did didn
    didnt do does doesn doesnt doing don done dont down during each eg either else enough especially etc even ever
    every everybody everyone everything exactly excellent fine for from further get go goodbye gonna gotta great had
    hadn haha has hasn have haven having he hello her here hers herself hey hi him himself his hmm honestly how however
    i ie if im in indeed inside instead into is isn it its itself ive just kind kinda know least less let lets lgtm
    like literally ll lol lot m many may maybe me might mine more most much must my myself nah need neither never
    nevermind nice no nobody none nope nor not nothing now obviously of off often oh ok okay on once one only onto oops
    or other otherwise our ours out over own per perfect perhaps please pls pretty probably quite rather re really
    recall remember remind s same shall she should shouldn since so some somebody somehow someone something sometimes
    somewhere soon sorry still stuff such suppose sure t tell than thank that the their them themselves then there
    these they thing think this those though through thx till to too totally toward ugh um under unless until up upon
    us usually ve versus very via vs want wanna was wasn we well were weren what whatever whats when whenever where
    whether which while who whom whose why will with within without wonder would wouldn wow yeah yep yes yet you your
    yours yourself"""
)
"""Words that say nothing about what a prompt is about."""

EVERYDAY = word_set(
    """accept add advice afternoon agree allow alternative amount answer appear apply approach area ask assume
    available avoid back bad base become begin believe best better big bigger bottom break brief bring broken bug busy
    buy call care carry case catch cause change check choice choose clean clear clearer close code come common compare
    complete concise confirm confuse consider continue convert correct count couple cover create current cut date day
    deal decide decision deep define definition describe description detail difference different difficult double draft
    drop earlier early easier easy edit eight end enjoy entire error evening example exist expect explain explanation
    extra fact fail failure fair fall far fast faster favorite favourite feel few figure file fill final find finish
    first fit five fix follow forget formal forward four free friendly full fun funny general generate give good guess
    half hand handle happen happy hard harder head hear help high higher hold hope hour huge idea important improve
    include info information interest issue item joke keep large larger last late later latest lead learn leave left
    level life light line list little live long longer look lose love low lower main make matter mean meaning meet
    mention middle mind minute miss mistake moment month morning move name near new newer next night nine normal note
    notice number offer old older open option order outline paragraph part pass past people person pick piece place
    plain plan play point polite possible prefer preference previous problem proceed proper provide pull push put
    question quick quicker random reach read ready real reason recent recommend reduce remove repeat replace reply rest
    result return rewrite right rough run save say second see seem send sense sentence set seven short shorter show
    side simple simpler simplify single situation six skip slow slower small smaller solution solve sort sound speak
    specific spend stand start state status stay step stick stop story strange suggest suggestion summarise summarize
    summary switch take talk task ten term text third three time tiny tip tired today together tomorrow tonight top
    topic total translate true try turn twice two type understand undo update use useful usual wait watch way week
    weekend weird whole wish word work world worry worse worth write wrong year yesterday"""
).union(MONTHS, WEEKDAYS)
"""Words that occur in talk about anything."""

PROGRAMMING = word_set(
    """abstract abstraction access accessibility algorithm alias anchor angular api app application architecture arg
    argument array assert assertion async asynchronous attach attribute auth authentication await aws azure backend
    bash batch benchmark binary bind block body boilerplate bool boolean boundary branch breakpoint browser buffer
    build bump bundle button byte cache callback cargo cast character chart checkout ci class cleanup cli click client
    clone closure cloud cluster cmake codebase collection column command comment commit compile compiler complexity
    component comprehension concurrency concurrent condition conditional config configuration configure conflict
    connect connection console const constant constructor container content context cookie copy coverage cplusplus cpu
    crash credential cron csharp css csv cursor data database dataframe db deadlock debug debugger declare decorator
    default delete dependency deploy deployment deprecate design dev developer development diagram dict dictionary diff
    directory disable disk display div django doc docker dockerfile docstring document documentation dotnet download
    dropdown duplicate dynamic edge editor element email empty enable encapsulation encode encrypt endpoint entry enum
    env environment escape eslint evaluate event exception exclude execute exit explicit export express expression
    extension extract factory false fastapi feature fetch field filter fixture flag flaky flask float flutter folder
    font fork form format formatter formatting framework frontend function garbage generator generic git github gitlab
    global golang gradle graph graphql grep guard handler hardcode hash haskell header heap helper hint hook host html
    http https id idiomatic image immutable implement implementation implicit import indent indentation index infinite
    inherit inheritance init initialise initialization initialize inject injection inline input insert install instance
    instantiate int integer integration interface interpreter invalid invoke iterate iterator java javascript jest job
    join jquery js json junit key kotlin kubernetes lambda language laravel latency layer layout leak legacy length
    library limit link lint linter linux listener literal load local lock log logger logging logic login loop macos
    makefile map markdown master match matrix maven max memoize memory merge message method metric middleware migrate
    migration min mock modal mode model module mongodb mutable mutex mysql namespace nest network nginx node npm null
    numpy object operator optimise optimize optional output overflow override package page paginate pagination panda
    parallel param parameter parse parser password patch path pattern payload performance perl permission persist php
    pip pipeline placeholder platform plugin pointer polymorphism port portal postgres postgresql powershell pr print
    process prod production program programming project promise prompt prop property protocol proxy pytest python query
    queue rails raise range react readability readable readme rebase record recursion recursive recursively redis
    redundant refactor reference regex regression regular release reload remote rename render repo report repository
    request require reset resolve resource response responsive restart retry reverse revert review rollback root route
    row ruby rule runtime rust scala scale schema scope screen script search section security segfault segmentation
    select selector serialise serialization serialize server service session setting setup shell signature singleton
    site size slice snippet socket software source spec speed split sql sqlite squash ssh stack stage statement static
    store stream string struct structure stub style subclass subprocess substring suite support svelte swift symbol
    sync synchronous syntactic syntax system tab table tag tailwind target template terminal terraform test textbox
    theme thread throw timeout timestamp toggle token tool trace traceback transaction tree trigger truncate tuple
    typescript typo ubuntu ui undefined unicode union unit unused upgrade upload url user util valid validate
    validation validator value var variable vector verbose version view vim virtual vite vscode vue warning web webpack
    website whitespace widget window worker workflow wrap wrapper xml yaml yarn"""
)
"""Words that occur in any programmer's prompts, and so tell only in a question about the user's own work."""

COMMON = word_set(
    """act action active activity actor adult age air animal anniversary apartment arm army arrive art article artist
    attack author autumn baby bag bake balance ball band bank bar basic bath beach bear beat beautiful bed beer bike
    bill bird birth birthday black blood blue board boat bone book border boring born boss bottle bowl box boy brain
    bread breakfast bridge bright brother brown burn bus business cake camera camp capital car card career cat center
    centre chair chance channel chapter charge chat cheap cheese chicken child children chocolate church circle city
    climb clock clothes club coach coast coffee cold college color colour company computer contact contract control
    conversation cook corner cost country course court cream credit cross cry culture cup customer dad daily dance dark
    daughter dead death degree delay deliver desk die diet dinner direct direction distance doctor dog dollar door draw
    dream dress drink drive dry due ear east eat economy education effect egg electric energy engine exam exercise
    expensive experience eye face family famous farm fat father fear feed fiction fight film fire fish flat flight
    floor flower fly food foot football force forest freeze fresh friend front fruit fuel future game garden gas gift
    girl glass goal gold government grade grammar gray green grey ground group grow guest guide hair hang hate health
    healthy heart heat heavy hide history hit hole holiday home horse hospital hot hotel house human hurt husband ice
    invent island jump kick kid kill king kitchen lady lake land laptop laugh law lay leg lesson letter lie listen
    lunch machine mail man manage manager mark market marry material math meal measure meat member metal mile milk mom
    money moon mother mountain mouse movie mum music national natural nature neck news noise north novel ocean office
    oil online orange outside pack pain paint pair paper parent park party pay peace pet phone photo picture pink
    planet plant plastic player pocket poem police pool poor popular position post pound power practice practise
    prepare present president press pressure price primary private product professional protect public purple quality
    quarter queen quiet quote race radio rain rate receive recipe red region relationship repair research restaurant
    rich ride ring rise risk river road rock role roll room round safe sale salt schedule school science score sea
    season seat secret sell series shape share sheet ship shoe shop shot sick sign sing sister sit skill skin sky sleep
    smart smell snow social soft son song south space special sport spring square standard star station stone street
    strong student study subject sugar summer sun sweet swim tall taste tax tea teach teacher team temperature theory
    ticket title tone tooth touch tour town track trade traffic train travel treat trip trouble tv university video
    visit voice wake walk wall war warm wash water wave wear weather weight west wet wheel white wide wife wild win
    wind wine winter woman wood writer yellow young"""
)
"""Words that name a topic, but so broadly that two texts often share one by chance."""

WELL_KNOWN = word_set(
    """africa amazon america american android apple asia australia brazil britain british canada china chinese
    christmas earth egypt england english europe european excel france french german germany google greece greek india
    indian iphone italian italy japan japanese london mac mexico microsoft paris portugal portuguese roman rome russia
    spain spanish tokyo uk usa york"""
)
"""Names that everybody uses, which therefore do not point to the user's own life."""

FOREIGN = word_set(
    """aber als auch auf aus bei bin bitte danke das dass dem den der des die diese diesen dieser dieses du ein eine
    einem einen einer es fur gibt habe haben hat ich ihr ist kann kannst mal mich mir mit muss nach nicht noch oder
    sich sie sind soll und uns vielen vom von wann war warum welche welchen welcher wer wie wieder wir wird wo zu zum
    zur ai au aux avec beaucoup c ca ce ces cet cette combien comment dans de deja elle en est et il j je l la le les
    merci moi n ne nous ou par pas peux plait pour pourquoi qu quand que quel quelle qui quoi se son sont sur te tu un
    une vous al como con cual cuando cuanto del donde el esta este esto favor gracias hay hola las lo los muchas para
    pero por puedes quien su tengo tiene una y ao com da dos e ela ele em eu isso na nao o obrigada obrigado onde os
    qual quando quem um uma voce che chi ciao cosa della di dove gli grazie ho non quale questo sono bedankt dat dit
    een het hoe ik met niet op van voor waar wanneer wat welke zijn att det ett jag nar och som tack vad var czy gdzie
    jak jest kiedy nie sie w z dziekuje а в вы где да для и из как какая какои когда кто мне на не нет о по пожалуиста
    привет с спасибо у что это я"""
)
"""The empty words of some other languages. Several are English words too, so they count only among their like."""

OWN = word_set(
    """my our mein meine meinem meinen meiner unser unsere mon ma mes notre nos mi mis nuestra nuestro meu minha nosso
    mio mia mijn onze moj moja мои моя мое моего моеи меня наш наша"""
)
"""`My` and `our`, in several languages."""

UNSPACED_EMPTY = """[\u3040-\u309f]+|什么时候|为什么|怎么样|什么|怎么|哪里
    |哪个|多少|时候|可以|一下|一个|这个|那个|我们|谢谢|你好|告诉|现在|继续|问题|代码
    |错误|函数|测试|修复|解释|文件|テスト|コード|エラー|ファイル|バグ|関数|修正|説明
    |감사합니다|고마워요?|안녕하세요|언제|어디|무엇|뭐|누구|어떻게|코드|테스트|오류|주세요
    |(?<=[가-힣])(?:에서|으로|인가요|입니까|이에요|예요|이야|[은는이가을를의에도야])(?![가-힣])
    |[的了是吗呢吧啊在有和我你他她它这那请帮把给很也都就要个几谁哪好叫对私僕何誰]
    |ขอบคุณ|ครับ|ค่ะ|อะไร|ของ|ฉัน"""
"""A verbose pattern for the particles and empty words of the scripts that have no spaces to find them by."""

_ENDINGS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ed", ""), ("ed", "e"), ("ing", ""),
            ("ing", "e"), ("ly", ""))  # fmt: skip


def bases(word: str) -> set[str]:
    """Return the words that this one could be an inflection of. A stemmer would take `car` for `care`."""
    found = {word.removesuffix(ending) + back for ending, back in _ENDINGS if word.endswith(ending)}
    found |= {base[:-1] for base in found - {word} if base[-2:-1] == base[-1:]}
    return {base for base in found if len(base) > 2 or base in (word, "go")}
