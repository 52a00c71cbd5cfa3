//! Letters whose diacritic is part of their shape, so that Unicode gives them no decomposition.

/// Each group is a plain letter and then its variants: the Latin and Cyrillic letters whose Unicode name is
/// `X WITH …`, `X BAR` or `BARRED X`, and the dotless `ı`.
const GROUPS: &str = "\
    AȺ BƁƂɃꞖ CƇȻꞒꟄ DĐƊƋꟇ EɆ FƑꞘ GƓǤꞠ HĦⱧꞪ IƗ JɈꞲ KƘⱩꝀꝂꝄꞢ LŁȽⱠⱢꝈꞭ MⱮ NƝȠꞐꞤ OØƟꝊꝌ PƤⱣꝐꝒꝔ QꝖꝘ RɌⱤꞦ SⱾꞨꟅꟉ \
    TŦƬƮȾ UɄꞸ VƲꝞ WⱲ YƳɎỾ ZƵȤⱫⱿꟆ aᶏⱥ bƀƃɓᵬᶀꞗ cƈȼɕꞓꞔ𝼝 dđƌȡɖɗᵭᶁᶑꟈ eɇᶒⱸꬳꬴ fƒᵮᶂꞙ gǥɠᶃꞡ hħɦⱨꞕ iɨᶖ𝼚ı jɉʝ \
    kƙᶄⱪꝁꝃꝅꞣ lłƚȴɫɬɭᶅⱡꝉꞎꬷꬸꬹ𝼑𝼓 mɱᵯᶆꬺ nƞȵɲɳᵰᶇꞑꞥꬻ oøɵⱺꝋꝍ𝼛 pƥᵱᵽᶈꝑꝓꝕ qɋʠꝗꝙ rɍɼɽɾᵲᵳᶉꞧꭉ𝼖 sȿʂᵴᶊꞩꟊ𝼞 tŧƫƭȶʈᵵⱦ𝼉 \
    uʉᶙꞹꭎꭒ vʋᶌⱱⱴꝟ wⱳ xᶍꭖꭗꭘꭙ yƴɏỿꭚ zƶȥɀʐʑᵶᶎⱬ ÞꝤꝦ þꝥꝧ ŋꬼ𝼔 ſẜẝ ȷɟʄ ɑᶐꬰ ɔᶗꬿ əɚᶕ ɛᶓ ɜɝᶔ ɡꬶ ɥʮʯ ɩᵼ ɮ𝼅 ɯɰ \
    ɹɺɻⱹꭨ𝼈𝼕 ʃʆᶋᶘ𝼋𝼌 ʇ𝼍 ʉꭏ ʊᵿ ʎ𝼆 ʒƺʓᶚ𝼘 ʣʥꭦ ʤ𝼒𝼙 ʦꭧ ʧ𝼗𝼜 ʩ𝼀 ГҐҒҔӶӺ ЖҖ ЗҘ ЙҊ КҚҜҞӃ ЛӅԒԠԮ МӍ НҢӇӉԢԨ ОӨ ПҦԤ РҎ \
    СҪ ТҬꚊ ХҲӼӾ ЧҶҸ ЫꙐ гґғҕӷӻ жҗ зҙ йҋ кқҝҟӄ лӆԓԡԯ мӎ нңӈӊԣԩ оө пҧԥ рҏ сҫ тҭꚋ хҳӽӿ чҷҹ ыꙑ ѠѼ ѡѽ ҮҰ үұ ҺԦ \
    һԧ ҼҾ ҽҿ ᴑᴓ ᴔꭁꭂ ↄꜿ ꜧɧ ꜬꜮ ꜭꜯ ꜸꜺ ꜹꜻ ꬽꬾ ꭃꭄ ꭈꭊ ꭋꭌ ꭓꭔꭕ";

pub(crate) fn remove_stroke(c: char) -> char {
    let found = GROUPS.find(c).filter(|_| !c.is_ascii());
    found.and_then(|at| GROUPS[..at].rsplit(' ').next()?.chars().next()).unwrap_or(c)
}
