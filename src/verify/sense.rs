//! Whether two wordings of a sentence say opposite things: a negation, an opposite word, or two parts trading places.

use super::pool::{Analysed, likeness};
use crate::text::is_cjk;
use crate::text::terms::{Term, hash, stem};

/// Entries are separated by commas. A Latin or Cyrillic entry matches whole words, or their start if it ends in `*`.
const NEGATIONS: &str = "not,no,never,nor,neither,none,nothing,nobody,cannot,without,avoid*,forbid*,prohibit*,disallow*,ban,banned,refrain*,\
    instead of,rather than,off limits,unable,lack*,nicht,nie,niemals,kein*,ohne,verboten,vermeid*,statt,anstatt,nunca,jamás,sin,evit*,prohibid*,ni,\
    não,jamais,sem,proibid*,nenhum*,en vez,en lugar,em vez,pas,sans,aucun*,interdi*,évit*,au lieu,plutôt,non,mai,не,нельзя,никогда,без,нет,запрещ*,вместо,\
    않,안 ,못,없,금지,말 것,말고,말아,마라,마세요,아니,아닌,대신,피한,불가,ない,なく,なかっ,ません,禁止,不可,ずに,せず,避け,代わり,不,勿,没,无,严禁,避免,别,未,而非";

/// Phrases that hold a negation without being one.
const HARMLESS: &str = "no more than,not more than,no less than,no fewer than,no later than,no earlier than,not exceed*,not only,no matter,\
    nicht mehr als,no más de,não mais,pas plus de,не более,не менее,不超过,不少于,不低于,不得超过,不同,不断,不过,不仅,分别,特别,区别,级别,识别,类别,\
    なければならない,なくてはならない,なければいけない,少ない,少なく,間もなく,틀림없,동안 ,보안 ,방안 ,초안 ,제안 ,잘못,没有用";

const OPPOSITES: [(&str, &str); 30] = [
    (
        "before,prior to,ahead of,beforehand,earlier,vor,bevor,vorher,antes,avant,перед,до,전에,이전,직전,前",
        "after,afterward*,later,nach,nachdem,danach,después,tras,depois,após,après,после,후에,뒤에,이후,직후,後,后",
    ),
    ("first,zuerst,primero,primeiro,d abord,먼저,처음,最初,首先", "last,zuletzt,último,dernier,마지막,나중,最後,最后"),
    (
        "must,always,required,mandatory,has to,have to,need to,needs to,muss,müssen,immer,pflicht,debe,deben,siempre,obligatori*,deve,devem,sempre,obrigatóri*,doit,doivent,toujours,obligatoire,всегда,обязательно,должен,반드시,항상,필수,해야,必ず,必須,常に,必须,务必,总是,始终",
        "may,optional*,sometimes,occasionally,if you like,if possible,kann,darf,dürfen,manchmal,puede,pueden,opcional*,a veces,pode,podem,às vezes,peut,peuvent,parfois,facultati*,можно,иногда,선택,가끔,해도 된,てもよい,てもいい,任意,可以,可选,有时",
    ),
    ("must,has to,have to", "can,could,might"),
    (
        "enabl*,turn on,turned on,switch on,switched on,activat*,aktivier*,eingeschaltet,einschalten,activa*,activé*,habilita*,ativa*,ligad*,включ*,켠,켜,有効,启用,开启,打开",
        "disabl*,turn off,turned off,switch off,switched off,deactivat*,deaktivier*,ausgeschaltet,ausschalten,desactiv*,désactiv*,deshabilita*,desativa*,desligad*,отключ*,выключ*,끈,끄,꺼,비활성,無効,禁用,关闭,停用",
    ),
    ("on", "off"),
    (
        "allow*,permit*,accept*,approve*,erlaub*,aceit*,acept*,autoris*,разреш*,허용,승인,許可,允许,接受",
        "deny,denied,denies,block*,reject*,refus*,verbiet*,ablehn*,rechaz*,rejeit*,rejet*,bloque*,차단,거부,拒否,拒绝,拦截",
    ),
    (
        "at least,minimum,min,no less than,no fewer than,mindestens,al menos,mínimo,pelo menos,au moins,не менее,минимум,최소,이상,以上,最低,少なくとも,至少,最少,不少于",
        "at most,maximum,max,up to,no more than,höchstens,maximal,máximo,au plus,не более,максимум,최대,이하,以下,以内,最大,最多,至多,不超过",
    ),
    (
        "above,over,more,higher,greater,larger,exceed*,longer,über,mehr,más,encima,acima,mais,plus,dessus,выше,больше,초과,넘,높,超え,高于,超过,大于",
        "below,under,less,fewer,lower,smaller,shorter,unter,weniger,menos,debajo,abaixo,moins,dessous,ниже,меньше,미만,낮,未満,下回,低于,少于,小于",
    ),
    (
        "increas*,rais*,erhöh*,aument*,augment*,увелич*,올린,늘린,높인,増や,上げ,增加,提高,调高",
        "decreas*,reduc*,lower*,verringer*,senk*,disminu*,diminu*,reduz*,rédui*,уменьш*,내린,줄인,낮춘,減ら,下げ,减少,降低,调低",
    ),
    ("includ*,einschließ*,inclu*,포함,含め,包含,包括", "exclud*,omit*,skip*,ausschließ*,exclu*,제외,除外,除く,排除"),
    (
        "keep*,kept,retain*,preserv*,behalt*,conserv*,mant*,gard*,сохран*,유지,보관,남긴,残す,保持,保留",
        "delet*,remov*,drop*,discard*,lösch*,elimin*,borra*,apag*,supprim*,удал*,삭제,지운,削除,删除,丢弃",
    ),
    ("add,adds,added,추가,追加,添加", "remov*,제거,削除,移除"),
    ("start*,begin*,resum*,inici*,démarr*,시작,開始,启动,开始", "stop*,halt*,paus*,deten*,arrêt*,중지,중단,停止"),
    (
        "open,opens,opened,öffn*,abr*,ouvr*,연다,열어,開け",
        "close,closes,closed,schließ*,cerr*,cierr*,fech*,ferm*,닫,閉",
    ),
    (
        "pass,passes,passed,succe*,erfolg*,éxito,sucesso,réussi*,성공,成功",
        "fail*,fehlschl*,fall*,falh*,échou*,실패,失敗,失败",
    ),
    ("true,yes", "false"),
    (
        "safe,safely,sicher,segur*,안전,安全",
        "unsafe,danger*,risky,unsicher,gefährlich,peligros*,perigos*,위험,危険,危险",
    ),
    ("public*,öffentlich,públic*,공개,公開,公开", "privat*,internal*,intern,privad*,비공개,非公開,私有"),
    ("manual*,by hand,manuell*,manuel*,вручную,수동,手動,手动", "automat*,automát*,автомат*,자동,自動,自动"),
    (
        "synchronous*,sync,serial*,sequential*,one at a time,순차,順番,串行",
        "asynchronous*,async,parallel*,concurrent*,병렬,並列,并行",
    ),
    (
        "new,newer,newest,latest,neu*,nuev*,nov*,nouve*,최신,最新",
        "old,older,oldest,alt,alte*,ältest*,antigu*,antig*,ancien*,오래된,古い,最旧,最早",
    ),
    ("ascending,aufsteigend,오름차순,昇順,升序", "descending,absteigend,내림차순,降順,降序"),
    ("fast,faster,quick*", "slow*"),
    ("read,reads,readonly,읽기,読み,只读", "write,writes,writable,쓰기,書き,写入"),
    ("local,locally,lokal,로컬,ローカル,本地", "remote*,원격,リモート,远程"),
    ("staging,스테이징,ステージング,测试环境", "production,prod,운영,本番,生产"),
    ("inside,within,innerhalb,dentro", "outside,außerhalb,fuera,fora"),
    ("if,when,whenever", "unless,except"),
    ("up,upgrad*", "down,downgrad*"),
];

const ONLY: &str = "only,solely,exclusively,just,alone,nothing but,sole,unless,nur,ausschließlich,lediglich,allein,solo,sólo,solamente,únicamente,exclusiva*,\
    somente,apenas,só,seul*,uniquement,que,только,лишь,만 ,오직,뿐,한해,のみ,だけ,限,しか,只,仅,才";

/// Lower case, with a space on each side of every word.
fn spaced(text: &str) -> String {
    let text = text.to_lowercase().replace("can't", "cannot").replace("n't", " not");
    let mut spaced = String::from(" ");
    for c in text.chars() {
        let is_word = c.is_alphanumeric() || c == '_';
        if spaced.chars().next_back().is_some_and(|last| last != ' ' && (!is_word || is_cjk(last) != is_cjk(c))) {
            spaced.push(' ');
        }
        spaced.extend(is_word.then_some(c));
    }
    spaced + " "
}

fn pattern(entry: &str) -> String {
    match entry.trim_start().strip_suffix('*') {
        _ if entry.contains(is_cjk) => entry.trim_start().to_owned(),
        Some(start) => format!(" {start}"),
        None => format!(" {} ", entry.trim()),
    }
}

/// The entries of `list` that a [`spaced`] text holds, once for each time.
fn found<'l>(list: &'l str, text: &str) -> Vec<&'l str> {
    let likely = list.split(',').filter(|entry| text.contains(entry.trim().trim_end_matches('*')));
    likely
        .flat_map(|entry| {
            std::iter::repeat_n(entry.trim().trim_end_matches('*'), text.matches(&pattern(entry)).count())
        })
        .collect()
}

/// `text` without its code, where `--no-cache` negates nothing.
fn words_of(analysed: &Analysed, range: &std::ops::Range<usize>) -> String {
    let mut text = analysed.sentence.prose[range.clone()].to_owned();
    let inside =
        analysed.whole.facts.iter().filter(|fact| range.start <= fact.range.start && fact.range.end <= range.end);
    for fact in inside.filter(|fact| fact.kind != crate::facts::Kind::Code).take(200) {
        text.replace_range(fact.range.start - range.start..fact.range.end - range.start, &" ".repeat(fact.range.len()));
    }
    spaced(&text)
}

fn negations(text: &str) -> usize {
    let plain = found(HARMLESS, text).into_iter().fold(text.to_owned(), |text, phrase| text.replace(phrase, " "));
    // In Portuguese, "no" is "in the".
    let is_portuguese = plain.contains(['ã', 'õ', 'ç'])
        || [" do ", " da ", " os ", " em ", " na ", " o "].iter().filter(|word| plain.contains(**word)).count() >= 2;
    found(NEGATIONS, &plain).into_iter().filter(|word| !(is_portuguese && *word == "no")).count()
}

pub fn is_rule(text: &str) -> bool {
    !found("never,always,must,do not,only,nie,immer,nunca,siempre,sempre,jamais,toujours,반드시,금지,않는다,必ず,禁止,必须,不要", &spaced(text)).is_empty()
}

/// How `now`, the best match for `was`, says something else. `near` may hold the rest of a sentence that was split.
pub fn flipped(was: &Analysed, now: &Analysed, near: &[&Analysed]) -> Option<String> {
    const LONGEST: usize = 2000;
    if was.sentence.prose.len().max(now.sentence.prose.len()) > LONGEST || now.sentence.is_label {
        return None;
    }
    let (all_was, all_now) = (words_of(was, &was.whole.range), words_of(now, &now.whole.range));
    let is_twin = likeness(&was.subject, &now.subject) >= 0.65;
    let negated = negations(&all_was) != negations(&all_now);
    for clause in &was.clauses {
        let others = near
            .iter()
            .filter(|other| !other.sentence.is_label)
            .flat_map(|other| other.clauses.iter().map(move |theirs| (*other, theirs)));
        let score = |(other, theirs): &(&Analysed, &super::pool::Passage)| {
            likeness(&clause.words, &theirs.words) + if std::ptr::eq(*other, now) { 0.01 } else { 0.0 }
        };
        let Some((other, theirs)) = others.max_by(|a, b| score(a).total_cmp(&score(b))) else { continue };
        let alike = likeness(&clause.words, &theirs.words);
        if alike < if is_twin { 0.4 } else { 0.7 } || !std::ptr::eq(other, now) || (!is_twin && clause.words.len() < 3)
        {
            continue;
        }
        let (old, new) = (words_of(was, &clause.range), words_of(now, &theirs.range));
        let opposite = OPPOSITES.iter().flat_map(|(a, b)| [(a, b), (b, a)]).find_map(|(a, b)| {
            let left = found(a, &old).into_iter().find(|word| !found(a, &new).contains(word))?;
            let came = found(b, &new).into_iter().find(|word| !found(b, &old).contains(word))?;
            let is_real = found(a, &all_was).len() > found(a, &all_now).len()
                && found(b, &all_now).len() > found(b, &all_was).len();
            is_real.then(|| format!("its sense changed: “{left}” became “{came}”"))
        });
        // "not safe" is "unsafe", and "not enabled" is "disabled".
        let prefixed = |a: &str, b: &str| {
            a.split(' ').any(|word| {
                ["un", "in", "im", "dis", "non"].iter().any(|prefix| {
                    word.strip_prefix(prefix)
                        .is_some_and(|rest| rest.len() > 3 && b.contains(&format!(" {rest} ")) && !b.contains(word))
                })
            })
        };
        let opposite = opposite
            .or((prefixed(&old, &new) || prefixed(&new, &old)).then(|| "a word became its opposite".to_owned()));
        match (negated && (negations(&old) > 0) != (negations(&new) > 0), opposite) {
            (true, None) => {
                return Some(format!(
                    "its sense flipped: a negation was {}",
                    if negations(&old) > 0 { "removed" } else { "added" }
                ));
            }
            (false, Some(opposite)) => return Some(opposite),
            (true, Some(opposite)) if negations(&old) == 0 && opposite.contains("always") => return Some(opposite),
            _ => {}
        }
        let lost_only =
            !found(ONLY, &old).iter().all(|word| *word == "que" || *word == "just") && found(ONLY, &all_now).is_empty();
        if lost_only && is_twin && alike >= 0.8 && !negated {
            return Some("it lost its “only”".into());
        }
    }
    (is_twin && traded_places(&sequence(&was.sentence.prose), &sequence(&now.sentence.prose)))
        .then(|| "two of its parts traded places".into())
}

/// The words in order, without those that only join. CJK text gives its characters.
fn sequence(text: &str) -> Vec<Term> {
    const JOINING: &str = " a an the and or but is are was were be while whereas und oder der die das y o el la e et ou le les и или 和 与 及 并 且 或 也 と や 과 와 및 고 며 ";
    let spaced = spaced(text);
    let words = spaced.split_whitespace().flat_map(|word| word.split_inclusive(is_cjk));
    words.filter(|word| !JOINING.contains(&format!(" {word} "))).map(|word| hash(stem(word))).collect()
}

/// Whether `a` is `P X M Y S` and `b` is `P Y M X S`. Moving one part past the others is mere reordering.
fn traded_places(a: &[Term], b: &[Term]) -> bool {
    let count = |terms: &[Term], term: &Term| terms.iter().filter(|other| *other == term).count();
    let common =
        |terms: &[Term]| terms.iter().copied().filter(|term| count(a, term) == count(b, term)).collect::<Vec<_>>();
    let (a, b) = (common(a), common(b));
    let start = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let end = a.len() - a[start..].iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..end], &b[start..end]);
    let length = a.len();
    if !(3..=80).contains(&length)
        || (1..length).any(|turn| a[turn..] == b[..length - turn] && a[..turn] == b[length - turn..])
    {
        return false;
    }
    let sizes =
        (1..length - 1).filter(|x| a[..*x] == b[length - x..]).flat_map(|x| (1..length - x).map(move |y| (x, y)));
    sizes.into_iter().any(|(x, y)| x.max(y) <= 8 && a[length - y..] == b[..y] && a[x..length - y] == b[y..length - x])
}
