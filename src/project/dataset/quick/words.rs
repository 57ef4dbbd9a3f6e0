//! Word lists, with `|` between entries. All are in NFC, and no entry ends in punctuation.

pub const FIRST_NAMES: &str = "Alice|Bruno|Carla|David|Elena|Farid|Grace|Hugo|Irene|Jonas|Karim|\
    Laura|Marco|Nadia|Oscar|Priya|Quinn|Rosa|Simon|Tara|Umar|Vera|Walter|Yuki";
pub const LAST_NAMES: &str = "Adams|Baker|Costa|Diaz|Evans|Fischer|Gupta|Hansen|Ito|Jones|Khan|\
    Lopez|Meyer|Novak|Okafor|Park|Rossi|Silva|Turner|Vega|Weber|Young";
pub const CITIES: &str = "Lisbon|Oslo|Vienna|Prague|Madrid|Turin|Lyon|Hamburg|Warsaw|Ghent|Porto|\
    Zagreb|Basel|Rotterdam|Budapest|Munich|Naples|Bergen|Seville|Graz";
/// Each makes its plural with an `s`.
pub const PRODUCTS: &str = "desk lamp|steel hinge|paper towel|garden hose|wool blanket|tea kettle|\
    door mat|paint roller|glass jar|bike pump|wall clock|yoga mat|oak stool|rain coat";
pub const TITLES: &str = "Budget review|Design workshop|Safety training|Sales forecast|Fire drill|\
    Team lunch|Supplier visit|Release planning|Choir practice|Yearly audit|Board briefing";
pub const NOTES: &str = "The keys are under the mat|Bring the signed forms|Water the tomatoes|\
    The gate is open|Pick up the dry cleaning|Lunch is on me|Feed the cat|The printer works again|\
    Return the library books|Use the side entrance|The samples have arrived|Charge the camera";
pub const ROOMS: &str = "kitchen|attic|nursery|study|basement|lobby|workshop|guest room|gym|hall";
pub const SERVICES: &str = "billing-api|auth-proxy|image_cache|mail-relay|search.v2|geo-lookup|\
    report_worker|chat-gateway|feed.sync|audit-log";
pub const COLOURS: &str = "Amber|Silver|Golden|Crimson|Blue|Green|White|Black|Scarlet|Grey|Copper";
pub const ANIMALS: &str = "Falcon|Otter|Heron|Badger|Fox|Raven|Dolphin|Tiger|Swan|Wolf|Bear|Hawk";
pub const MONTHS: &str = "January|February|March|April|May|June|July|August|September|October|\
    November|December";

pub const NON_ASCII_PEOPLE: &str = "Zoë Lefèvre|Søren Bjørnstad|Łucja Wróbel|Nguyễn Thị Hương|\
    Jiří Dvořák|Çağla Yıldız|Þóra Guðmundsdóttir|João Conceição|Ольга Щербакова|Пётр Воробьёв|\
    Їжакевич Євген|Ђорђе Јовановић|Ελένη Παπαδοπούλου|Γιώργος Νικολαΐδης|Σοφία Ψαρρά|王秀英|\
    陳志豪|佐藤さくら|渡辺健太|김서연|박지훈|ليلى حداد|يوسف الخطيب|فاطمة الزهراء";
pub const NON_ASCII_CITIES: &str = "Zürich|Łódź|Besançon|Malmö|České Budějovice|Timișoara|Київ|\
    Пловдив|Нижний Новгород|Θεσσαλονίκη|Ηράκλειο|Λάρισα|杭州|哈尔滨|札幌|名古屋|부산|대전|\
    الإسكندرية|مراكش|الدار البيضاء";
pub const NON_ASCII_NOTES: &str = "Le dîner est déjà prêt|Grüße aus der Bäckerei|\
    Mañana llegará el camión|Proszę zamknąć bramę|Hẹn gặp lại ngày mai|Ключи лежат под ковриком|\
    Не забудь купить хлеб|Дякую за допомогу|Τα κλειδιά είναι στο γραφείο|Καλό ταξίδι|\
    请把文件带到会议室|别忘了给花浇水|荷物は受付にあります|コーヒーを買ってきて|내일 아침에 만나요|\
    المفاتيح على الطاولة|شكرا على المساعدة|وصلت الشحنة اليوم";
pub const EMOJI: &str = "🎉|🚲|🌈|🔑|🐙|📦|🍜|🧭|🙏|🦊|🌻|🧪|👍🏽|🇧🇷";
