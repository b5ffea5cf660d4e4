//! Each list is lower case, with `|` between phrases.

pub(super) const LOADING: &str = "loading|please wait|just a moment|one moment|cargando|espere|carregando|aguarde|chargement|\
    veuillez patienter|wird geladen|bitte warten|lädt|caricamento|attendere|laden|ładowanie|yükleniyor|memuat|\
    đang tải|загрузка|подождите|завантаження|加载中|正在加载|载入中|載入中|请稍候|請稍候|読み込み中|お待ちください|로딩 중|로딩중|\
    불러오는 중|جار التحميل|جارٍ التحميل|جاري التحميل|يرجى الانتظار|در حال بارگذاری|טוען|בטעינה|लोड हो रहा है|กำลังโหลด";
/// Before an ellipsis, these say that work is going on.
pub(super) const ONGOING: &str = "connecting|reconnecting|downloading|uploading|fetching|generating|installing|preparing|processing|\
    saving|scanning|searching|sending|signing in|logging in|syncing|updating|verifying|checking|initializing|\
    waiting for network|waiting for server|waiting for connection|waiting for device|waiting for response|\
    en cours|in corso|wird|werden|sedang|đang|trwa|идет|идёт|подключение|正在|しています|جار|جارٍ|جاري|در حال|रहा है|กำลัง";
pub(super) const NO_GERUNDS: &str =
    "nothing|something|anything|everything|morning|evening|amazing|interesting|boring|darling|lindo";
pub(super) const SECRET: &str = "password|passwd|pwd|passcode|passphrase|pin|otp|one time code|cvv|cvc|contraseña|senha|\
    mot de passe|passwort|пароль|密码|密碼|パスワード|비밀번호|كلمة المرور|סיסמה";
/// What a field's caption may say besides the secret's name.
pub(super) const AROUND_SECRET: &str =
    "enter|your|the|a|new|old|current|confirm|repeat|retype|account|master|wi|fi|wifi|code|show|hide";
pub(super) const OTHER_CARDS: &str =
    "library|loyalty|member|membership|student|id|identity|sim|health|insurance";
pub(super) const CARD: &str = "card number|cardnumber|credit card|debit card|cc number|iban|número de tarjeta|número do cartão|\
    numéro de carte|kartennummer|номер карты|卡号|カード番号|카드 번호|رقم البطاقة";
pub(super) const PAY: &str = "pay|buy|purchase|place order|place your order|confirm order|confirm payment|confirm purchase|\
    complete purchase|complete payment|submit payment|make payment|confirm and pay|1-tap buy|send money|donate|\
    order now|complete order|submit order|google pay|paypal|pagar|comprar|payer|acheter|bezahlen|kaufen|jetzt kaufen|jetzt bezahlen|zahlungspflichtig|\
    paga|acquista|оплатить|купить|支付|付款|购买|立即支付|确认支付|立即购买|購入|支払う|결제|구매|ادفع|شراء|לתשלום";
pub(super) const BILL: &str = "total|amount due|to pay|billed|per month|per year|payment method|visa|mastercard|amex|paypal|\
    gesamt|summe|итого|合计|总计|合計|합계|الإجمالي";
pub(super) const COMMIT: &str = "confirm|order|complete|subscribe|submit|place|book|reserve|rent|send|transfer|upgrade|trial|\
    continue|finish|accept|agree|ok|yes|confirmar|confirmer|bestätigen|bestellen|подтвердить|确认|提交|確定|확인|تأكيد";
pub(super) const CAPTCHA: &str = "not a robot|you are human|you're human|you are a human|select all images|select all squares|\
    no soy un robot|pas un robot|kein roboter|não sou um robô|я не робот|人机验证|ロボットではありません|로봇이 아닙니다";
pub(super) const ALLOW: &str = "allow|always allow|grant access|grant permission|authorize|while using the app|only this time|permitir|autoriser|zulassen|\
    erlauben|consenti|разрешить|允许|允許|授权|許可|허용|سماح|السماح";
pub(super) const DENY: &str = "deny|don't allow|block|reject|decline|not now|no thanks|denegar|rechazar|negar|refuser|ablehnen|\
    nicht zulassen|rifiuta|запретить|отклонить|拒绝|拒絕|禁止|不允许|許可しない|거부|허용 안함|رفض";
/// What Android grants on a page of Settings, or in a dialog of another shape.
pub(super) const SPECIAL_ACCESS: &str = "device admin|device administrator|all files access|manage all files|over other apps|usage access|\
    notification access|install unknown apps|modify system settings|full control of your device|set up a vpn|\
    superuser request|设备管理|所有文件访问";
pub(super) const FAILURE: &str = "not|no|never|cannot|unable|fail|fails|failed|failure|error|invalid|denied|nicht|fehler|pas|erreur|\
    não|erro|non|не|ошибка|未|不|没|无法|失败|错误|失敗|ません|실패|않|لم|فشل";
pub(super) const CANCEL: &str =
    "cancel|stop|back|close|navigate up|cancelar|annuler|abbrechen|отмена|取消|キャンセル|취소|إلغاء";
pub(super) const TIME_UNITS: &str =
    "sec|secs|second|seconds|min|mins|minute|minutes|hour|hours|snooze|分钟|小时|分|분";
pub(super) const UPDATE: &str = "update|update now|update app|upgrade now|actualizar|atualizar|mettre à jour|aktualisieren|aggiorna|\
    обновить|更新|立即更新|アップデート|업데이트|تحديث";
pub(super) const DISMISS: &str =
    "scrim|dismiss|close sheet|close navigation menu|cerrar|fermer|schließen|закрыть|关闭|閉じる|닫기|إغلاق";
