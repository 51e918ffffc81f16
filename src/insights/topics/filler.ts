// What people say to keep a conversation going, whatever it is about.

const wordSet = (words: string): Set<string> => new Set(words.split(/\s+/));

/** They open an answer or an acknowledgement, in the languages that `languageOf` knows by their words. */
export const REPLY_WORDS: Set<string> = wordSet(`absolutely ah alright apologies awesome certainly cool correct exactly
  excellent fine good got great no nope oh ok okay perfect right sorry sounds sure thank thanks understood unfortunately
  wonderful yeah yep yes bedankt danke dank evet grazie gracias ja klar merci nee nein nej nie non obrigada obrigado oké oui
  perfecto perfekt parfait prima sim sì sí tack tak tamam teşekkürler vale ya`);

/** Courtesies, and words that fit any request. */
export const ENGLISH_FILLER: Set<string> =
  wordSet(`able absolutely actually afternoon ah ahead alright already another anyway
  apologies appreciate appreciated assist assistance awesome believe bit bye certainly clarify cool currently definitely
  else evening everything exactly excellent fine glad go going good goodbye got great guess help helpful helping hope
  hoping instead kindly know let look looking looks lot make many maybe more morning most nope now oh other perfect please possible proceed
  quite really right same see seems sorry sounds tell that think thought understand understanding understood unfortunately
  wanted way well wonderful wondering yeah yep`);

/** English says so when a message without a question mark asks for something. */
export const ASKS: RegExp = /[?？؟]|\b(?:like to|wants?|needs?|(?:can|could) you)\b/i;
