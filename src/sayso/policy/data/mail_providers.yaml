# Where anyone can get a mail address, so that a shared domain says nothing about a person.

# These count under any ending and in any part of a name: yahoo.co.jp, mail.ru.
names: >
  gmail googlemail yahoo ymail rocketmail hotmail outlook live msn passport aol aim icloud gmx proton protonmail
  tutanota tutamail tuta zoho zohomail yandex fastmail hushmail mailfence posteo runbox startmail laposte wanadoo
  orange freenet arcor t-online libero virgilio alice tiscali seznam onet interia rambler naver daum hanmail
  rediffmail sina sohu aliyun foxmail comcast verizon sbcglobal bellsouth btinternet virginmedia ntlworld blueyonder
  talktalk earthlink netzero juno optonline roadrunner windstream centurylink frontiernet bigpond optusnet sympatico
  videotron telus rogers bluewin telenet skynet ziggo kpnmail xs4all telia telefonica movistar vodafone lycos excite
  mailinator guerrillamail yopmail sharklasers maildrop 10minutemail temp-mail tempmail trashmail simplelogin anonaddy
  mozmail privaterelay onmicrosoft googlegroups noreply citromail

domains: >
  me.com mac.com pm.me hey.com duck.com mail.com email.com usa.com post.com myself.com consultant.com inbox.com
  mailbox.org riseup.net disroot.org pobox.com att.net cox.net charter.net rr.com frontier.com sky.com shaw.ca bell.net
  web.de mail.de 1und1.de online.de free.fr sfr.fr neuf.fr bbox.fr tin.it email.it email.cz centrum.cz post.cz wp.pl o2.pl
  op.pl poczta.fm mail.ru bk.ru list.ru inbox.ru internet.ru ya.ru ukr.net i.ua abv.bg freemail.hu inbox.lv sapo.pt
  uol.com.br bol.com.br terra.com.br ig.com.br globo.com qq.com 163.com 126.com 139.com 189.cn yeah.net nate.com
  kakao.com docomo.ne.jp ezweb.ne.jp softbank.ne.jp au.com nifty.com biglobe.ne.jp xtra.co.nz iinet.net.au
  planet.nl home.nl hetnet.nl online.no eircom.net walla.co.il mynet.com spectrum.net vtext.com tmomail.net groups.io addy.io passmail.net
