//! IFEval's 30 languages, and what tells apart those that share a script.

use super::script::Script::{self, *};

pub struct Language {
    pub code: &'static str,
    pub name: &'static str,
    pub script: Script,
    /// Common words, worth two points each.
    pub words: &'static str,
    /// Parts of words that are rare in the script's other languages, worth one point each.
    /// `_` is the edge of a word.
    pub parts: &'static str,
}

impl Language {
    const fn new(code: &'static str, name: &'static str, script: Script) -> Self {
        Self {
            code,
            name,
            script,
            words: "",
            parts: "",
        }
    }

    const fn words(self, words: &'static str) -> Self {
        Self { words, ..self }
    }

    const fn parts(self, parts: &'static str) -> Self {
        Self { parts, ..self }
    }
}

pub const ENGLISH: Language = Language::new("en", "English", Latin)
    .words(
        "the and of to a in is it you that for with are was this be have not on as at by from or \
        an we i my your his her he she they will can but what who how all so no do me our if s",
    )
    .parts("th wh sh ing_ ed_ ly_ y_ ght ou ea ow ee oo tion");

pub static LANGUAGES: [Language; 30] = [
    ENGLISH,
    Language::new("de", "German", Latin)
        .words(
            "der die das und ist nicht ein eine einen ich sie es wir du zu mit von den dem des im \
            in auf für sich auch aus bei sind wird werden oder wie was als an so aber dass wenn",
        )
        .parts("sch ung_ ich cht ei tz en_ ß ü ä ö"),
    Language::new("es", "Spanish", Latin)
        .words(
            "el la los las de del y que en un una es por para con no se su al lo como más pero \
            a o me mi tu este esta está son muy",
        )
        .parts("ñ ción ón_ ía ue ie os_ as_ ado_ dad_ o_ á é í ó"),
    Language::new("fi", "Finnish", Latin)
        .words("ja on ei se että oli ovat kun mutta tai jos niin kuin myös ole hän tämä joka voi")
        .parts("ä ää ö aa ii uu yy kk ssa_ lla_ sta_ ksi nen_ ist ais oi tt"),
    Language::new("fr", "French", Latin)
        .words(
            "le la les de des du et est un une que qui dans pour pas en il je vous nous ce cette \
            sur avec au aux ne se par sont ou mais l d qu à a on",
        )
        .parts("é è ê ç eau eur oi ou ez_ ait_ ent_ ux_ tion"),
    Language::new("it", "Italian", Latin)
        .words(
            "il lo la le gli i di del della dei e è che un una per non con in a da si sono al nel \
            alla come più ma anche questo se mi ti l",
        )
        .parts("zion zz gli cch cc tt à_ ò ù ì o_ i_ are_ ere_"),
    Language::new("pl", "Polish", Latin)
        .words("i w z na nie się jest to do że o jak ale po co tak od dla są przez lub")
        .parts("ł ą ę ś ć ż ź ń sz cz rz ych"),
    Language::new("pt", "Portuguese", Latin)
        .words(
            "o a os as de do da dos das e é que em um uma não para com por no na se mais como ao \
            seu sua você eu foi são mas ou este esta está",
        )
        .parts("ã õ ç nh lh ê os_ as_ ado_ dade_ o_ á í ó"),
    Language::new("sw", "Swahili", Latin)
        .words(
            "na ya wa kwa ni za la cha katika kama hii huu hiyo kuwa lakini sana nini au kila \
            yake yako wako ili mtu watu kwenye sababu",
        )
        .parts("_ku _mw _ki _wa _ha _ali _ana _ina wa_ ika_ sha_ ia_ ye ji"),
    Language::new("vi", "Vietnamese", Latin)
        .words("và của là có không một các những cho trong với này tôi bạn khi")
        .parts("đ ư ơ ă ạ ả ấ ầ ậ ắ ế ề ể ệ ị ọ ố ồ ộ ớ ờ ợ ủ ứ ữ ự nh_"),
    Language::new("bg", "Bulgarian", Cyrillic)
        .words("и е са да се ще че от за това този тази като със във който която може си съм")
        .parts("ъ ата_ ите_ ето_ ото_ ият_ ване"),
    Language::new("ru", "Russian", Cyrillic)
        .words("и что это как он она я из от его для или если так был все уже к")
        .parts("ы э ё ь ся_ ого_ ий_ ой_ ая_ ие_"),
    Language::new("uk", "Ukrainian", Cyrillic)
        .words("і що це як та з до від для або він я у")
        .parts("і ї є ґ ь ся_ ого_ ий_ ння ти_"),
    Language::new("ar", "Arabic", Arabic)
        .words("في من على إلى أن هذا هذه التي لا عن مع")
        .parts("ة ي ك أ إ ى _ال"),
    Language::new("fa", "Persian", Arabic)
        .words("است را از به در که این با برای می آن یک های شما من")
        .parts("ی ک گ پ چ ژ ه_"),
    Language::new("ur", "Urdu", Arabic)
        .words("ہے ہیں کے کی کا میں اور سے کو نے پر یہ")
        .parts("ی ک گ پ چ ے ں ہ ھ ٹ ڈ ڑ"),
    Language::new("hi", "Hindi", Devanagari)
        .words(
            "है हैं और में के की का को से ने पर यह वह नहीं एक लिए \
            था थी थे भी कि हो इस आप मैं हूं हूँ",
        )
        .parts("ों_ ें_ ता_ ना_ ने_ ती_ \u{93c}"),
    Language::new("mr", "Marathi", Devanagari)
        .words(
            "आहे आहेत आणि नाही हे ही हा या ते तो ती मी एक व पण \
            होते होता तर काय आम्ही तुम्ही करा",
        )
        .parts("ळ च्या ्या ाचा_ ाची_ ाचे_ ला_ ले_ ात_ तो_ साठी मध्ये ून_ णे_ ांन"),
    Language::new("ne", "Nepali", Devanagari)
        .words("छ छन् छैन र हो पनि यो त्यो म एक लागि गर्न थियो भएको तपाईं हामी वा")
        .parts("हरू हरु ्छ छु_ को_ मा_ लाई बाट होस् न्_ र्न ्नु यो_ ँग"),
    Language::new("bn", "Bengali", Bengali),
    Language::new("gu", "Gujarati", Gujarati),
    Language::new("he", "Hebrew", Hebrew),
    Language::new("ja", "Japanese", Kana),
    Language::new("kn", "Kannada", Kannada),
    Language::new("ko", "Korean", Hangul),
    Language::new("ml", "Malayalam", Malayalam),
    Language::new("pa", "Punjabi", Gurmukhi),
    Language::new("ta", "Tamil", Tamil),
    Language::new("te", "Telugu", Telugu),
    Language::new("th", "Thai", Thai),
];
