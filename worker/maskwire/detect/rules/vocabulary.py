"""The words that the rules know in languages other than English, a line for each language.

The order is Spanish, Portuguese, French, German, Italian, Dutch, Swedish, Polish, Turkish, Indonesian, Russian, Arabic
and Hindi. A word that an earlier line has is not repeated, and one that often means something else is left out.
"""


def _words(lines: str) -> frozenset[str]:
    return frozenset(lines.split())


MONTHS = _words("""
enero febrero marzo abril mayo junio julio agosto septiembre setiembre octubre noviembre diciembre
janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
janvier février fevrier mars avril mai juin juillet août aout septembre octobre novembre décembre decembre
januar jänner februar märz april juni juli august september oktober november dezember
gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
januari februari maart mei augustus december
maj augusti
stycznia lutego kwietnia maja czerwca lipca sierpnia września października listopada grudnia
ocak şubat nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
maret agustus desember
января февраля марта апреля мая июня июля августа сентября октября ноября декабря
يناير فبراير مارس أبريل ابريل مايو يونيو يوليو أغسطس اغسطس سبتمبر أكتوبر اكتوبر نوفمبر ديسمبر
जनवरी फरवरी फ़रवरी मार्च अप्रैल मई जून जुलाई अगस्त सितंबर सितम्बर अक्टूबर नवंबर नवम्बर दिसंबर दिसम्बर
""")
# These are months only before a year: `marca` is also a brand, and `mart` a shop.
MONTHS_BEFORE_A_YEAR = ["marca", "mart"]

WEEKDAYS = _words("""
lunes martes miércoles miercoles jueves viernes sábado sabado domingo
lundi mardi mercredi jeudi vendredi samedi dimanche
montag dienstag mittwoch donnerstag freitag samstag sonntag
lunedì martedì mercoledì giovedì venerdì sabato domenica
maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
måndag tisdag onsdag torsdag fredag lördag söndag
poniedziałek wtorek środa środę czwartek piątek sobota sobotę niedziela niedzielę
pazartesi salı çarşamba perşembe cumartesi
senin selasa rabu kamis jumat sabtu
понедельник вторник среду четверг пятница пятницу суббота субботу воскресенье
الثلاثاء الأربعاء الاربعاء الخميس الجمعة السبت الأحد
सोमवार मंगलवार बुधवार गुरुवार शुक्रवार शनिवार रविवार
""")

# French numbers are read out in pairs, so its line goes on to sixty.
DIGITS = _words("""
cero uno dos tres cuatro cinco seis siete ocho nueve
zero um dois três quatro meia sete oito nove
zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize
vingt vingts trente quarante cinquante soixante
null eins zwei zwo drei vier fünf sechs sieben acht neun
due tre quattro cinque sei sette otto
nul een één twee drie vijf zes zeven negen
noll ett två fyra fem sex sju åtta nio
jeden dwa trzy cztery pięć sześć siedem osiem dziewięć
sıfır bir iki üç dört beş altı yedi sekiz dokuz
nol kosong satu dua tiga empat lima enam tujuh delapan sembilan
ноль один два три четыре пять шесть семь восемь девять
صفر واحد اثنين اثنان اتنين ثلاثة تلاتة أربعة اربعة خمسة ستة سبعة ثمانية تمانية تسعة
शून्य एक दो तीन चार पांच पाँच छह छः सात आठ नौ
shunya ek do teen char chaar paanch panch chhe che saat aath nau double triple डबल
""")

CODE_CUES = (
    r"c[oó]digo(?! postal| de (?:error|erro))|clave|codice(?! (?:postale|errore))|mtan|(?-i:TAN)(?=:| lautet)"
    r"|(?:best[äa]tigungs|sicherheits|verifizierungs|einmal|anmelde|aktivierungs|freischalt"
    r"|verificatie|beveiligings|inlog|bevestigings)code"
    r"|(?:engångs|verifierings|säkerhets|bekräftelse)?kod(?:en)?(?! pocztowy)|kodu(?:nuz)?|[şs]ifre(?:n|niz|m)?"
    r"|kode(?! pos)|код(?! ошибки)|пароль|(?:ال)?رمز|(?:ال)?كود|कोड|ओटीपी|पिन"
)
CODE_HINTS = "digo|clave|codice|tan|kod|fre|код|пароль|رمز|كود|कोड|ओटीपी|पिन"

PASSWORDS = (
    r"contrase[ñn]a|senha|mot de passe|mdp|passwort|kennwort|wachtwoord|l[öo]senord(?:et)?|has[łl]o"
    r"|[şs]ifre(?:n|niz|m|si)?|kata sandi|пароль|كلمة (?:السر|المرور)|पासवर्ड|password"
)
PASSWORD_HINTS = "contrase|senha|pass|mdp|kennwort|wachtwoord|senord|hasło|haslo|fre|sandi|пароль|كلمة|पासवर्ड"
# What is said of a password, as in "my password is wrong".
PASSWORD_STATES = _words("""
incorrecta correcta inválida invalida válida valida errónea segura débil corta larga obligatoria nueva otra esa esta
errada incorreta correta fraca forte curta obrigatória nova outra essa pessoal
incorrect incorrecte correct faux bon invalide expiré perdu bloqué oublié obligatoire faible refusé changé
falsch richtig korrekt ungültig abgelaufen gesperrt weg sicher unsicher erforderlich geändert
errata sbagliata corretta scaduta debole sicura obbligatoria bloccata
fout onjuist juist verkeerd verlopen ongeldig kwijt gewijzigd geblokkeerd
fel felaktigt rätt ogiltigt ändrat spärrat borta
błędne nieprawidłowe podstawa tajemnica
salah benar rahasia
важно секрет
خاطئة صحيحة
गलत ग़लत सही क्या ज़रूरी जरूरी
galat sahi kya kia nahi nhi yaad chahiye zaroori bhi hi ye yeh wahi kaha kahan
""")
IS = "es|é|è|est|c'est|ist|lautet|is|är|to|adalah|это|هي|है|hai"

AT_SIGNS = "arroba|arobase|ät|klammeraffe|chiocciola|apenstaartje|snabel-a|małpa|malpa|собака"
# French `point` is left out, since English has `at some point in`.
DOTS = "punto|ponto|punkt|punt|kropka|nokta|titik|точка"

CARDS = r"\b(?:tarjeta|cart[aãe]o?|kaart|kort(?:et)?|(?:kredit)?kart\w{1,6}|карт\w{1,2})|بطاق\w{1,2}|कार्ड"
ENDING_IN = (
    r"termin\w{1,5} (?:en|em|par|con|in)|(?:(?<=cart[ãa]o )|(?<=tarjeta )|(?<=com ))final|ende[nt]d? auf|endziffern?"
    r"|eindig\w{1,3} op|slutar på|końcówk\w|(?:ber)?akhiran|المنتهية بـ?"
)
ENDING_HINTS = "termin|final|ende|endz|eindig|slutar|końcówk|akhiran|المنتهية"

CURRENCIES = r"kr|sek|z[łl]|pln|tl|lira|pesos|reais|rupiah|руб(?:лей|ля)?|р|ريال|درهم|جنيه|دينار|रुपये|रु"
